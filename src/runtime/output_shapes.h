#pragma once

#include <vector>

#include "graph/graph.h"

namespace sprat {

// The specs of the graph's outputs, with the types, ranks and sizes that follow from those of its
// inputs. An axis that always equals an input's takes that one's symbol and range.
std::vector<Spec> infer_outputs(const Graph& graph);

}  // namespace sprat
