// Replacing a node by its result, for the passes that learn of results ahead of a run.
#pragma once

#include "graph/graph.h"

namespace sprat::passes {

bool has_only_constant_inputs(const Node& node);

// Results up to this size are always worth keeping; a larger fill is cheaper to make in each run.
inline constexpr size_t kSmallConstantBytes = size_t{1} << 20;

// These take an inferred node. If they succeed, its users get constants, or values that hold
// sizes, in place of its outputs, and the node is left unused.
bool fold_constant_node(Graph& graph, Node& node, size_t most_bytes);
bool fold_size_node(Graph& graph, Node& node);

}  // namespace sprat::passes
