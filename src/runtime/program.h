#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/device.h"
#include "graph/graph.h"
#include "passes/specialise.h"
#include "runtime/footprint.h"

namespace sprat {

// A region compiled for a family of inputs: all those whose sizes pass its guards. The elements of
// an input that decides a size count among those sizes.
class Program {
 public:
  // The memory behind a value and all its reshapes.
  struct Storage {
    const Value* value;
    std::optional<size_t> input = {};   // Which of the graph's inputs it is.
    std::optional<size_t> output = {};  // The graph's output that is written here directly.
    size_t last_use = 0;                // The last task that needs it.
  };

  // A node that has work to do. Operands index storages(), or are kAbsent.
  struct Task {
    const Node* node;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
  };
  static constexpr size_t kAbsent = -1;

  // `decides_sizes` has an entry for each input. `device` is null for the CPU.
  Program(const passes::Region& region, std::span<const Datum> inputs,
          const std::vector<bool>& decides_sizes, bool optimize, gpu::Device* device);

  // Stores the sizes that may vary. False if the inputs differ in anything else.
  bool read_sizes(std::span<const Datum> inputs, Shape& sizes) const;

  // Every size that follows from those, if they belong to the family.
  std::optional<DimValues> replay(const Shape& sizes) const { return tape_.replay(sizes); }

  const Graph& graph() const { return graph_; }
  const std::vector<Storage>& storages() const { return storages_; }
  const std::vector<Task>& tasks() const { return tasks_; }

  const Footprint& footprint() const { return footprint_; }

  // The storage of each of the graph's outputs.
  const std::vector<size_t>& results() const { return results_; }

 private:
  struct Expectation {
    DType dtype;
    Shape shape;  // -1 where it may vary.
    bool holds_sizes = false;
    std::optional<Tensor> elements = {};  // For numbers that Dims cannot follow.
  };

  std::vector<passes::InputFacts> trace(const passes::Region& region, std::span<const Datum> inputs,
                                        const std::vector<bool>& decides_sizes);
  void schedule();

  DimTape tape_;
  std::vector<Expectation> expectations_;
  Graph graph_;
  std::vector<Storage> storages_;
  std::vector<Task> tasks_;
  std::vector<size_t> results_;
  Footprint footprint_;
};

}  // namespace sprat
