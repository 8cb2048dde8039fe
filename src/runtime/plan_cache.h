#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "core/mutex.h"
#include "runtime/plan.h"

namespace sprat {

class PlanCache;

// What all of a model's regions share when they are compiled and bound.
struct Compiler {
  Plan::Options options;

  // Two locks, so that runs on known shapes never wait for a compilation.
  ForkSafeMutex making = {};
  ForkSafeMutex finding = {};

  std::atomic<int64_t> programs_compiled = 0;
  std::atomic<int64_t> shapes_bound = 0;
  std::vector<PlanCache*> caches = {};

  // Forgets every plan, and each program that holds weights of its own.
  void free_spare_memory();
};

// Compiles and binds one region on demand, and keeps what was used last. Thread-safe.
class PlanCache {
 public:
  // Called at load, or under the compiler's `making` lock.
  PlanCache(passes::Region region, Compiler& compiler);

  const passes::Region& region() const { return region_; }

  // Throws a passes::Obstacle if the region has to be cut in two. `sizes` is scratch space.
  // `team` is that of the run that needs the plan, if there is one.
  std::shared_ptr<const Plan> plan_for(std::span<const Datum> inputs, Shape& sizes,
                                       Team* team = nullptr);

 private:
  friend Compiler;

  struct Entry {
    const Program* program;
    Shape sizes;
    std::shared_ptr<const Plan> plan;
  };

  std::shared_ptr<const Plan> find(std::span<const Datum> inputs, Shape& sizes);
  DimValues bring_program_forward(std::span<const Datum> inputs, Shape& sizes);
  void compile(std::span<const Datum> inputs);

  const passes::Region region_;
  Compiler& compiler_;
  std::vector<bool> decides_sizes_;
  std::list<std::shared_ptr<const Program>> programs_;
  std::list<Entry> plans_;
};

}  // namespace sprat
