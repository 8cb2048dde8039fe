// The tuned CPU path: turns nodes into steps that call the SIMD kernels.
#pragma once

#include <optional>
#include <string>

#include "graph/step.h"

namespace sprat::cpu {

// Empty if the node should run on its plain implementation. Never empty for a fused operator.
std::optional<Step> bind(const Site& site);

// One step for several nodes, each of which alone uses the result of the one before. Its frame has
// the inputs of each node in turn, without those results, and the last node's output.
struct Chain {
  Step step;
  std::vector<std::bitset<8>> held_inputs;  // One for each node that it takes.
};

// Takes the first few of `nodes`, where that keeps a large tensor out of memory. The choice
// depends on the shapes alone.
std::optional<Chain> bind_chain(std::span<const Node* const> nodes,
                                const std::function<Site(const Node&)>& site_of);

// The instruction set that the kernels use, such as "avx2". A usage error if SPRAT_CPU is set to
// a name that is not known.
std::string instruction_set();

}  // namespace sprat::cpu
