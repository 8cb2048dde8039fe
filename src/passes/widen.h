#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// A copy that computes in float32 wherever the graph computes in float16 or bfloat16, in subgraphs
// and sequences too. Its inputs and outputs keep their types, and a Cast to either type still
// rounds. Every graph goes through this at load, since no operator computes on those types.
Graph widen(const Graph& graph);

}  // namespace sprat::passes
