#pragma once

#include <vector>

#include "formats/onnx/proto.h"

namespace sprat::onnx {

// Fills in every node's captures, and returns the names that the graph uses but does not define.
std::vector<std::string_view> find_captures(GraphProto& graph);

// The nodes with each after those that it depends on, and otherwise in the file's order. A cycle
// is a model error.
std::vector<const NodeProto*> running_order(const GraphProto& graph);

}  // namespace sprat::onnx
