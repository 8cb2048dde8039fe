// The tuned steps for quantised tensors: see ops/fused_quantised.h.
#pragma once

#include "cpu/binders.h"
#include "kernels/quantised.h"
#include "ops/fused_quantised.h"

namespace sprat::cpu {

// Declines any node that is not one of them.
Binder bind_quantised;

Step bind_integer_product(const Site& site, const Kernels& kernels);
Step bind_coded_linear(const Site& site, const Kernels& kernels);

std::optional<kernels::ByteScale> byte_scale(const Site& site, const std::string& name);

}  // namespace sprat::cpu
