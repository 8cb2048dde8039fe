#pragma once

#include "graph/operator.h"

namespace sprat::ops {

// Opset 8's Scan, whose operands have a batch axis in front. If the attribute "has_lengths" is set,
// its first input gives each example's number of steps.
const Operator& batched_scan();

}  // namespace sprat::ops
