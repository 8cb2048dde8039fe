// The operator that a forest's file becomes, and what it shares with ONNX's tree ensembles.
#pragma once

#include "forest/evaluator.h"
#include "graph/graph.h"

namespace sprat::ops {

// The attribute that holds a node's forest: in the neutral form, or once tuned, as an evaluator.
inline constexpr std::string_view kForest = "forest";

// The outputs of the operator "Forest", whose one input is a table.
inline constexpr std::array<std::string_view, 4> kForestOutputs{"prediction", "margin", "label",
                                                                "leaves"};

// Null unless the node has a forest in the neutral form.
std::shared_ptr<const forest::Forest> forest_of(const Node& node);

std::shared_ptr<const forest::Evaluator> evaluator_of(const Node& node);

}  // namespace sprat::ops
