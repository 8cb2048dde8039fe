// The memory that a copy of a part of a function takes, once it is in the graph. Whatever is read
// for each copy counts too, so this also bounds the time.
#pragma once

#include <span>

#include "formats/onnx/proto.h"

namespace sprat::onnx {

// A limit error if calls and graphs are nested too deeply. `depth` is that of the copy's place.
void check_depth(int depth);

size_t copy_size(std::span<const std::string_view> texts);
size_t copy_size(const AttributeProto& attribute, int depth);
size_t copy_size(const NodeProto& node, int depth);

}  // namespace sprat::onnx
