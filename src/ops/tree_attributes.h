// The trees in the attributes of ONNX's three tree-ensemble operators, in the neutral form.
#pragma once

#include "graph/graph.h"
#include "ops/tree_nodes.h"

namespace sprat::ops {

// A list attribute, or its twin whose name ends in "_as_tensor". Empty if there is neither.
std::vector<double> numbers_of(const Attributes& attributes, const std::string& name);

// Of TreeEnsembleRegressor, whose `prefix` for weights is "target", or of the classifier: "class".
forest::Forest read_numbered_trees(const Attributes& attributes, const std::string& prefix,
                                   const EnsembleOptions& options);

// Of TreeEnsemble.
forest::Forest read_indexed_trees(const Attributes& attributes, const EnsembleOptions& options);

}  // namespace sprat::ops
