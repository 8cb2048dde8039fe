#pragma once

#include <vector>

#include "formats/onnx/proto.h"

namespace sprat::onnx {

// The nodes with each after those that it depends on, and otherwise in the file's order. A cycle
// is a model error.
std::vector<const NodeProto*> running_order(const GraphProto& graph);

}  // namespace sprat::onnx
