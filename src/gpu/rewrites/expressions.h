#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/graph.h"

namespace sprat::gpu {

// How many of an elementwise node's inputs, from the first, its expression reads.
size_t operand_count(const Node& node);

// Kernel code for one element of the node's result, from the names `x` of its operands; that of an
// absent one is empty. Empty if the operator has none for these types.
std::optional<std::string> expression_of(const Node& node, std::span<const std::string> x);

// Whether that code sets fault[0] on a division by zero.
bool divides_integers(const Node& node);

}  // namespace sprat::gpu
