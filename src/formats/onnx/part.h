#pragma once

#include <span>
#include <string>

#include "formats/onnx/proto.h"

namespace sprat::onnx {

// The names of the graph's inputs, weights and nodes' outputs.
std::vector<std::string_view> tensors_of(const GraphProto& graph);

// The graph with the named tensors as its outputs, and only the nodes and weights that they need.
// It keeps every input. The nodes' captures must have been found.
GraphProto part_of(const GraphProto& graph, std::span<const std::string> outputs);

}  // namespace sprat::onnx
