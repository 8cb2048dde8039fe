// One list of operators for each source file.
#pragma once

#include <span>

#include "graph/operator.h"

namespace sprat::ops {

std::span<const Operator> fused_operators();

}  // namespace sprat::ops
