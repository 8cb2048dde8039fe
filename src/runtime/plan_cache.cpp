#include "runtime/plan_cache.h"

#include <algorithm>

namespace sprat {
namespace {

// Most models need two or three programs. Binding is cheap, so plans only have to cover the few
// shapes that a server alternates between.
constexpr size_t kMostPrograms = 16;
constexpr size_t kMostPlans = 16;

}  // namespace

std::shared_ptr<const Plan> PlanCache::plan_for(const std::vector<Shape>& input_shapes) {
  if (std::shared_ptr<const Plan> plan = find(input_shapes)) return plan;
  const std::lock_guard making(making_);
  if (std::shared_ptr<const Plan> plan = find(input_shapes)) return plan;
  std::shared_ptr<const Plan> plan = make(input_shapes);
  ++shapes_bound_;
  const std::lock_guard finding(finding_);
  plans_.emplace_front(input_shapes, plan);
  if (plans_.size() > kMostPlans) plans_.pop_back();
  return plan;
}

std::shared_ptr<const Plan> PlanCache::find(const std::vector<Shape>& input_shapes) {
  const std::lock_guard finding(finding_);
  const auto found = std::find_if(plans_.begin(), plans_.end(),
                                  [&](const auto& entry) { return entry.first == input_shapes; });
  if (found == plans_.end()) return nullptr;
  plans_.splice(plans_.begin(), plans_, found);
  return found->second;
}

std::shared_ptr<const Plan> PlanCache::make(const std::vector<Shape>& input_shapes) {
  for (auto program = programs_.begin(); program != programs_.end(); ++program) {
    if (std::optional<DimValues> sizes = (*program)->sizes_for(input_shapes)) {
      programs_.splice(programs_.begin(), programs_, program);
      return std::make_shared<const Plan>(*program, std::move(*sizes), options_);
    }
  }
  programs_.push_front(
      std::make_shared<const Program>(graph_, input_shapes, options_.optimize, options_.device));
  ++programs_compiled_;
  if (programs_.size() > kMostPrograms) programs_.pop_back();
  return std::make_shared<const Plan>(programs_.front(), DimValues(), options_);
}

}  // namespace sprat
