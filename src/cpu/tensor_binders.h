// Binders of operators whose first input is float32, and whose others may be integers.
#pragma once

#include "cpu/binders.h"

namespace sprat::cpu {

// Picks among the others, and declines any node that none of them is for.
Binder bind_tensor_operator;

Binder bind_function;
Binder bind_reduction;
Binder bind_group_norm;
Binder bind_recurrence;
Binder bind_channels_first_conv;

}  // namespace sprat::cpu
