#pragma once

#include <optional>

#include "formats/onnx/proto.h"
#include "graph/attributes.h"

namespace sprat::onnx {

// A number, a string or a list of them. Empty for tensors, graphs and unknown types.
std::optional<Attribute> plain_attribute(const AttributeProto& proto);

}  // namespace sprat::onnx
