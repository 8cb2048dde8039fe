#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace sprat::passes {

// Consecutive nodes of a graph, with the values that enter and leave them, constants aside.
struct Region {
  const Graph* graph;
  std::span<const Node* const> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// What is known of one of a region's inputs. At most one of the last two is set.
struct InputFacts {
  DType dtype;
  Dims shape;
  std::optional<Dims> sizes = {};
  std::shared_ptr<const Constant> constant = {};
};

// Thrown when a node's shape rule needs elements that only a run can give.
struct Obstacle {
  size_t node;

  // The region's inputs whose elements may settle it. If there are none, the nodes before it have
  // to run first.
  std::vector<size_t> inputs;

  size_t attempts = 1;  // At compiling the region, up to this one.
};

// A graph in which every value has a type and a shape, every operator that is defined by others is
// expanded, and what follows from sizes is folded. The flag is for Expansion.
Graph specialise(const Region& region, std::span<const InputFacts> inputs,
                 bool has_tuned_steps = false);

}  // namespace sprat::passes
