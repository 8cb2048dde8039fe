#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// A step of fuse_for_cpu().
void join_lone_nodes(Graph& graph);

}  // namespace sprat::passes
