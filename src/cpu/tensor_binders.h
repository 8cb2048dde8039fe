// Binders of operators whose first input is float32, or for a Cast float16. Others may be integers.
#pragma once

#include "cpu/binders.h"

namespace sprat::cpu {

// Picks among the others, and declines any node that none of them is for.
Binder bind_tensor_operator;

Binder bind_function;
Binder bind_elu;
Binder bind_cast;
Binder bind_reduction;
Binder bind_group_norm;
Binder bind_running_sum;
Binder bind_batch_norm;
Binder bind_rms_norm;
Binder bind_other_softmax;
Binder bind_plane_window;
Binder bind_rotation;
Binder bind_recurrence;
Binder bind_lone_lstm;
Binder bind_channels_first_conv;

}  // namespace sprat::cpu
