// One function for each tuned operator. Each may decline. cpu.cpp says which inputs are float32.
#pragma once

#include <optional>

#include "graph/step.h"
#include "kernels/kernels.h"

namespace sprat::cpu {

using kernels::Kernels;
using Binder = std::optional<Step>(const Site& site, const Kernels& kernels);

Binder bind_linear;
Binder bind_matmul;
Binder bind_conv;
Binder bind_pool;
Binder bind_global_pool;
Binder bind_attention;
Binder bind_bounded_attention;
Binder bind_softmax;
Binder bind_layer_norm;
Binder bind_activation;
Binder bind_arithmetic;
Binder bind_transpose;
Binder bind_function;
Binder bind_elu;
Binder bind_cast;
Binder bind_reduction;
Binder bind_group_norm;
Binder bind_running_sum;
Binder bind_batch_norm;
Binder bind_rms_norm;
Binder bind_plane_window;
Binder bind_rotation;
Binder bind_recurrence;
Binder bind_lone_lstm;
Binder bind_channels_first_conv;

}  // namespace sprat::cpu
