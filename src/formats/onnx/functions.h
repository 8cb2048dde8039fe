// A model's local functions are inlined as soon as it is parsed, so no other code meets them.
#pragma once

#include "formats/onnx/proto.h"

namespace sprat::onnx {

// Functions that call each other can double a model's size at each level, so the memory that their
// inlined nodes may take is limited. This is enough for about half a million.
inline constexpr size_t kInlinedBytes = size_t{256} << 20;

// Replaces each call by the function's nodes, and gives every node its opset.
void inline_functions(ModelProto& model);

}  // namespace sprat::onnx
