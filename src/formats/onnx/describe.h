// What can be said of a model without reading its weights.
#pragma once

#include "formats/onnx/proto.h"
#include "formats/source.h"

namespace sprat::onnx {

Description describe(const ModelProto& model, const OperatorTable& operators);

// Each opset, operator, attribute, element type and kind of value that Sprat lacks, once.
std::vector<std::string> find_unsupported(const ModelProto& model, const OperatorTable& operators);

}  // namespace sprat::onnx
