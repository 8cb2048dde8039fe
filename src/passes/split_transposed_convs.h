#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// A step of fuse(), before put_channels_last.
void split_transposed_convs(Graph& graph);

}  // namespace sprat::passes
