#pragma once

#include "graph/operator.h"

namespace sprat::ops {

// Softmax or LogSoftmax as it was before opset 13: over all axes from "axis" on. Its rule turns the
// node into today's operator if that axis is the last, so rewrites and devices need know only that.
const Operator& flattening_form(const Operator& op);

}  // namespace sprat::ops
