// Working on one node ahead of any run.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace sprat {

// Runs the node's shape rule. An error names the node; ElementsNeeded passes through.
void infer(Node& node);

// Runs the plain implementation of an inferred node whose shapes are all constant. There is one
// entry for each input and output, and it is empty where that is left out.
std::vector<std::optional<Tensor>> evaluate(const Node& node,
                                            const std::vector<std::optional<Tensor>>& inputs,
                                            const Allocator& allocator);

// The tensor that a value computed from sizes holds, given their numbers.
Tensor tensor_of_sizes(const Value& value, const DimValues& numbers, const Allocator& allocator);

// The size of a value's elements. An error if a size is negative or the product overflows.
size_t byte_size(const Value& value, const DimValues& numbers);

}  // namespace sprat
