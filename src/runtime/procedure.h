#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/stage.h"

namespace sprat {

// A graph as a chain of stages. Each stretch of ordinary nodes is a region, run as a program; nodes
// that work on whole values stand between. A region in which a size turns out to depend on data is
// cut in two there, for good. Most models are one region. Thread-safe.
class Procedure {
 public:
  // The graph must outlive this. Sizes that it declares are used only if inputs are checked
  // against them.
  Procedure(const Graph& graph, Compiler& compiler, bool inputs_are_checked);

  std::vector<Datum> run(std::vector<Datum> inputs, Run& run);

  // Runs a graph that is one region into `results`, as Plan::allocate takes them. False, before any
  // work, for any other graph.
  bool run_whole(std::span<const Datum> inputs, std::vector<Tensor>& results, Run& run);

  // The plan for inputs that have shapes but no elements, if the graph is one region and its sizes
  // follow from those; otherwise null.
  std::shared_ptr<const Plan> preview(std::span<const Datum> inputs);

 private:
  // Values wait between stages in numbered slots.
  struct Operand {
    std::optional<size_t> slot;
    Datum constant = {};
    bool is_last_use = false;
  };

  struct Stage {
    size_t begin = 0;
    size_t end = 0;
    std::vector<Operand> inputs;
    std::vector<std::optional<size_t>> outputs;
    std::optional<PlanCache> plans;
    std::optional<Caller> caller;
    Stage* next = nullptr;
    std::atomic<Stage*> first_half = nullptr;
    size_t slot_count = 0;  // Enough for this stage and all that were made before it.
  };

  size_t slot_of(const Value* value);
  Operand operand_of(const Value* value, size_t end);
  passes::Region region_between(size_t begin, size_t end) const;
  Stage& add_stage(size_t begin, size_t end, Stage* next);
  Stage* add_region(passes::Region region, size_t begin, size_t end, Stage* next);
  Stage* add_caller(size_t index, Stage* next);
  void cut(Stage& stage, const passes::Obstacle& obstacle);
  Stage* run_stage(Stage& stage, std::vector<Datum>& slots, std::vector<Datum>& operands, Run& run);

  const Graph& graph_;
  Compiler& compiler_;
  bool inputs_are_checked_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Value*, size_t> last_use_;  // The count of nodes, for an output.
  std::unordered_map<const Value*, size_t> slots_;     // Inputs have the first.
  std::deque<Stage> stages_;
  Stage* first_ = nullptr;
  Stage* whole_ = nullptr;  // The region with the graph's own inputs and outputs, if there is one.
  std::vector<Operand> results_;
  size_t first_slot_count_ = 0;
  size_t nodes_cut_ = 0;  // In all the regions that have been cut.
};

}  // namespace sprat
