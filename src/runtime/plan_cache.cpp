#include "runtime/plan_cache.h"

#include <algorithm>

namespace sprat {
namespace {

// Most models need two or three programs. Binding is cheap, so plans only have to cover the few
// shapes that a server alternates between.
constexpr size_t kMostPrograms = 16;
constexpr size_t kMostPlans = 16;

// Compiling starts again for each input that turns out to decide a size. After this many, the
// region is cut, which costs less.
constexpr size_t kMostRestarts = 16;

constexpr size_t kManyTasks = 32;

// Programs share the model's weights, unless a rewrite has made others. Small ones do not count.
bool holds_weights(const std::shared_ptr<const Program>& program) {
  constexpr int64_t kSmall = 4096;
  const std::vector<Program::Storage>& storages = program->storages();
  return std::any_of(storages.begin(), storages.end(), [](const Program::Storage& storage) {
    const std::shared_ptr<const Constant>& constant = storage.value->constant;
    return constant.use_count() == 1 && element_count(constant->shape()) > kSmall;
  });
}

}  // namespace

void Compiler::free_spare_memory() {
  const std::lock_guard first(making);
  const std::lock_guard second(finding);
  for (PlanCache* cache : caches) {
    cache->plans_.clear();
    cache->programs_.remove_if(holds_weights);
  }
}

PlanCache::PlanCache(passes::Region region, Compiler& compiler)
    : region_(std::move(region)), compiler_(compiler), decides_sizes_(region_.inputs.size()) {
  compiler.caches.push_back(this);
}

std::shared_ptr<const Plan> PlanCache::plan_for(std::span<const Datum> inputs, Shape& sizes,
                                                Team* team) {
  if (std::shared_ptr<const Plan> plan = find(inputs, sizes)) return plan;
  const std::lock_guard making(compiler_.making);
  if (std::shared_ptr<const Plan> plan = find(inputs, sizes)) return plan;
  const int64_t compiled = compiler_.programs_compiled;
  DimValues values = bring_program_forward(inputs, sizes);
  // Idle workers would fall asleep while many steps are bound. A new program needs them free, to
  // pack its weights.
  if (team != nullptr && compiler_.programs_compiled == compiled &&
      programs_.front()->tasks().size() >= kManyTasks) {
    team->gather(team->threads());
  }
  auto plan = std::make_shared<const Plan>(programs_.front(), std::move(values), compiler_.options);
  ++compiler_.shapes_bound;
  const std::lock_guard finding(compiler_.finding);
  plans_.push_front({programs_.front().get(), sizes, plan});
  if (plans_.size() > kMostPlans) plans_.pop_back();
  return plan;
}

std::shared_ptr<const Plan> PlanCache::find(std::span<const Datum> inputs, Shape& sizes) {
  const std::lock_guard finding(compiler_.finding);
  const auto found = std::find_if(plans_.begin(), plans_.end(), [&](const Entry& entry) {
    return entry.program->read_sizes(inputs, sizes) && sizes == entry.sizes;
  });
  if (found == plans_.end()) return nullptr;
  plans_.splice(plans_.begin(), plans_, found);
  return found->plan;
}

// Puts a program for these inputs first in the list, and leaves their sizes in `sizes`.
DimValues PlanCache::bring_program_forward(std::span<const Datum> inputs, Shape& sizes) {
  for (auto program = programs_.begin(); program != programs_.end(); ++program) {
    if (!(*program)->read_sizes(inputs, sizes)) continue;
    if (std::optional<DimValues> values = (*program)->replay(sizes)) {
      programs_.splice(programs_.begin(), programs_, program);
      return std::move(*values);
    }
  }
  compile(inputs);
  programs_.front()->read_sizes(inputs, sizes);
  return {};
}

void PlanCache::compile(std::span<const Datum> inputs) {
  const Plan::Options& options = compiler_.options;
  for (size_t attempts = 1;; ++attempts) {
    try {
      programs_.push_front(std::make_shared<const Program>(region_, inputs, decides_sizes_,
                                                           options.optimize, options.device));
      break;
    } catch (passes::Obstacle& obstacle) {
      obstacle.attempts = attempts;
      if (obstacle.inputs.empty() || (attempts > kMostRestarts && obstacle.node > 0)) throw;
      for (const size_t input : obstacle.inputs) decides_sizes_[input] = true;
    }
  }
  ++compiler_.programs_compiled;
  if (programs_.size() > kMostPrograms) programs_.pop_back();
}

}  // namespace sprat
