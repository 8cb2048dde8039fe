// The tuned CPU path: turns nodes into steps that call the SIMD kernels.
#pragma once

#include <optional>
#include <string>

#include "graph/step.h"

namespace sprat::cpu {

// Empty if the node should run on its plain implementation. Never empty for a fused operator.
std::optional<Step> bind(const Site& site);

// The instruction set that the kernels use, such as "avx2". A usage error if SPRAT_CPU is set to
// a name that is not known.
std::string instruction_set();

}  // namespace sprat::cpu
