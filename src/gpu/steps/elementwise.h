#pragma once

#include "gpu/steps/builder.h"

namespace sprat::gpu {

// A formula is kernel code on one line. It reads operand i as a<i>_values[e], may read `position`,
// the number of its element, and assigns results[e]. It may set fault[0] if it is given `fault`.
inline constexpr std::string_view kCopyFormula = "results[e] = a0_values[e];";

// Adds nothing if `shape` is empty of elements.
void add_formula(Builder& builder, std::string_view formula, const Shape& shape,
                 const Strided& target, const std::vector<Strided>& operands,
                 const std::optional<Operand>& fault = std::nullopt);

}  // namespace sprat::gpu
