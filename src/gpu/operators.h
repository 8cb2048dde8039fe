// The operators that the device's own rewrites make.
//
// Formula(operands...)
//   The kernel code in the attribute "formula" (steps/elementwise.h), on its broadcast operands.
//   Operand i may be read through the Dims attribute selection_attribute(i): an offset, then a
//   stride for each axis, then a size for each.
//
// ToDevice(x), ToHost(x)
//   x in the other memory.
#pragma once

#include <string>

#include "graph/graph.h"

namespace sprat::gpu {

inline constexpr Operator kFormula{.domain = kFusedDomain, .name = "Formula"};
inline constexpr Operator kToDevice{.domain = kFusedDomain, .name = "ToDevice"};
inline constexpr Operator kToHost{.domain = kFusedDomain, .name = "ToHost"};

// Marks every node that the device takes part in, transfers included.
inline constexpr std::string_view kOnDevice = "on_device";

inline bool is_on_device(const Node& node) { return node.attributes.has(kOnDevice); }

inline std::string selection_attribute(size_t operand) {
  return "selection " + std::to_string(operand);
}

// The value whose memory this one shares.
inline const Value& beneath_views(const Value& value) {
  const Value* found = &value;
  while (found->producer != nullptr && found->producer->op->flow == Flow::kReshape) {
    found = found->producer->input(0);
  }
  return *found;
}

}  // namespace sprat::gpu
