#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "core/mutex.h"
#include "runtime/plan.h"

namespace sprat {

// Compiles and binds one graph on demand, and keeps what was used last. Thread-safe.
class PlanCache {
 public:
  PlanCache(Graph graph, Plan::Options options) : graph_(std::move(graph)), options_(options) {}

  const Graph& graph() const { return graph_; }
  std::shared_ptr<const Plan> plan_for(const std::vector<Shape>& input_shapes);

  int64_t programs_compiled() const { return programs_compiled_; }
  int64_t shapes_bound() const { return shapes_bound_; }

 private:
  std::shared_ptr<const Plan> find(const std::vector<Shape>& input_shapes);
  std::shared_ptr<const Plan> make(const std::vector<Shape>& input_shapes);

  const Graph graph_;
  const Plan::Options options_;

  // Two locks, so that runs on known shapes never wait for a compilation.
  ForkSafeMutex making_;
  ForkSafeMutex finding_;
  std::list<std::shared_ptr<const Program>> programs_;
  std::list<std::pair<std::vector<Shape>, std::shared_ptr<const Plan>>> plans_;

  std::atomic<int64_t> programs_compiled_ = 0;
  std::atomic<int64_t> shapes_bound_ = 0;
};

}  // namespace sprat
