// One function for each tuned operator. Each gets float32 operands, and may decline.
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
Binder bind_softmax;
Binder bind_layer_norm;
Binder bind_activation;
Binder bind_arithmetic;
Binder bind_transpose;

}  // namespace sprat::cpu
