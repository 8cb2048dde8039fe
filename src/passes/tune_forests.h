#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// Puts a tuned evaluator in the place of each node's forest. A step of simplify().
void tune_forests(Graph& graph);

}  // namespace sprat::passes
