// The two kinds of thing that a graph is run as, one after another.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "graph/call.h"
#include "runtime/plan_cache.h"

namespace sprat {

class Procedure;

// What every stage of one run shares. Programs never nest, so one arena serves them all.
struct Run {
  Team& team;
  Workspace& workspace;
  Feed& feed;
  const Observer* observer;
  std::vector<gpu::Memory>* on_device;  // Where results stay on a device; else null.

  // Frees the memory that earlier runs left for later ones.
  const std::function<void()>& free_spare_memory;

  // Does the work, and once more after freeing that memory if it runs into the limit.
  template <class Work>
  void with_room(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (error.fault() != Fault::kLimit) throw;
    }
    free_spare_memory();
    work();
  }
};

// Runs a region as a program. Throws a passes::Obstacle, before any work, if it must be cut.
std::vector<Datum> run_region(PlanCache& plans, std::span<const Datum> inputs, Run& run);

// The same into `results`, as Plan::allocate takes them.
void run_region(PlanCache& plans, std::span<const Datum> inputs, std::vector<Tensor>& results,
                Run& run);

// A node that works on whole values, with the graphs that it owns.
class Caller {
 public:
  Caller(const Node& node, const Allocator& allocator, Compiler& compiler);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  std::vector<Datum> run(std::span<Datum> inputs, Run& run) const;

 private:
  const Node& node_;
  Allocator allocator_;
  Computation computation_;
  std::map<const Graph*, std::unique_ptr<Procedure>> procedures_;
};

}  // namespace sprat
