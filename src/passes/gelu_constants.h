#pragma once

#include <optional>

#include "graph/graph.h"

namespace sprat::passes {

// A file in 16 bits has 1.414 where its GELU means the square root of 2, so no rewrite would know
// that GELU. If this operand of `node` is such a constant, the number that it was rounded from.
// The difference is less than the rounding that 16 bits would give the node's own result.
std::optional<float> unrounded_gelu_constant(const Node& node, const Value& operand);

}  // namespace sprat::passes
