#pragma once

#include <vector>

#include "graph/graph.h"

namespace sprat {

// Made-up values for the graph's inputs, at their usual sizes.
std::vector<Datum> warm_up_inputs(const Graph& graph);

}  // namespace sprat
