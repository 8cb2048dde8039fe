#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// A step of fuse(), for the CPU alone.
void join_lone_nodes(Graph& graph);

}  // namespace sprat::passes
