// What can be said of a model without reading its weights.
#pragma once

#include "formats/onnx/proto.h"
#include "formats/source.h"

namespace sprat::onnx {

// What needs no walk through the graph.
Description summarise(const ModelProto& model);

Description describe(const ModelProto& model, const OperatorTable& operators);

// Each opset, operator, attribute, element type and kind of value that Sprat lacks, once.
std::vector<std::string> find_unsupported(const GraphProto& graph, const OperatorTable& operators);

}  // namespace sprat::onnx
