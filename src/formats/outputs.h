// Making some of a file's tensors its outputs.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace sprat {

// An input error that suggests the nearest, unless each name is among `tensors` and is given once.
void check_tensor_names(std::span<const std::string> names,
                        std::span<const std::string_view> tensors);

// Gives the graph the named values as its outputs, and removes what none of them needs.
void choose_outputs(Graph& graph, std::span<const std::string> names);

}  // namespace sprat
