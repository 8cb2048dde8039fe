// Operators whose output is an evenly strided selection of their first input's elements.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace sprat::ops {

// Element [i, j, ...] of a tensor is at offset + i * strides[0] + j * strides[1] + ...
struct Selection {
  Dim offset;
  Dims strides;
};

// Where an output of a Transpose, a Slice, a Split or an Expand lies, given where its input does.
// Empty for any other operator. The node's shape rule must have run.
//
// Those rules also leave the answer for a row-major input on the node, for devices: the Dims
// attribute "selection" holds the offset and then the strides, for one output after another.
std::optional<Selection> select(const Node& node, size_t output, const Selection& input);

}  // namespace sprat::ops
