#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/device.h"
#include "graph/graph.h"

namespace sprat {

// A graph compiled for a family of input shapes: all those that pass its guards.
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

  // `device` is null for the CPU.
  Program(const Graph& graph, std::span<const Shape> input_shapes, bool optimize,
          gpu::Device* device);

  // The sizes for these inputs, if they belong to the family.
  std::optional<DimValues> sizes_for(std::span<const Shape> input_shapes) const;

  const Graph& graph() const { return graph_; }
  const std::vector<Storage>& storages() const { return storages_; }
  const std::vector<Task>& tasks() const { return tasks_; }

  // The storage of each of the graph's outputs.
  const std::vector<size_t>& results() const { return results_; }

 private:
  std::vector<Dims> trace(const Graph& graph, std::span<const Shape> input_shapes);
  void schedule();

  DimTape tape_;
  std::vector<size_t> ranks_;
  std::vector<std::pair<size_t, size_t>> varying_axes_;  // The input and axis of each tape input.
  Graph graph_;
  std::vector<Storage> storages_;
  std::vector<Task> tasks_;
  std::vector<size_t> results_;
};

}  // namespace sprat
