#pragma once

#include <vector>

#include "graph/graph.h"

namespace sprat {

// Builds the nodes that an operator is defined by, in place of one node whose inputs have their
// types and shapes. Each new node is inferred, expanded and folded at once.
class Expansion {
 public:
  Expansion(Graph& graph, Node& node, bool has_tuned_steps)
      : graph_(graph), node_(node), has_tuned_steps_(has_tuned_steps) {}
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;

  Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }

  // Whether the CPU's tuned steps will run the graph, so that it may hold any fused operator.
  bool has_tuned_steps() const { return has_tuned_steps_; }

  // Adds a node of any operator that has a shape rule or an expansion, and returns its outputs.
  virtual std::vector<Value*> emit(const Operator& op, std::vector<Value*> inputs,
                                   Attributes attributes, size_t outputs) = 0;

  Value* emit(std::string_view name, std::vector<Value*> inputs, Attributes attributes = {});

  // A constant with no axes, of one of the ComputeTypes.
  Value* scalar(double number, DType dtype);

  // An int64 vector, such as a Reshape's second input.
  Value* sizes(Dims sizes);

 protected:
  ~Expansion() = default;

  Graph& graph_;
  Node& node_;
  bool has_tuned_steps_;
};

}  // namespace sprat
