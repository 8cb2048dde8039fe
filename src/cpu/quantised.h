// The tuned steps for quantised tensors: see ops/fused_quantised.h.
#pragma once

#include "cpu/binders.h"
#include "kernels/quantised.h"
#include "ops/fused_quantised.h"

namespace sprat::cpu {

Binder bind_combine_bytes;
Binder bind_coded_linear;
Binder bind_dequantise_bytes;
Binder bind_scales_by_axis;
Binder bind_dynamic_quantise;
Binder bind_integer_product;
Binder bind_look_up_bytes;
Binder bind_mean_of_bytes;
Binder bind_quantise_bytes;

std::optional<kernels::ByteScale> byte_scale(const Site& site, const std::string& name);

}  // namespace sprat::cpu
