// Products and convolutions through the host's libraries.
#pragma once

#include <variant>

#include "gpu/steps/builder.h"

namespace sprat::gpu {

using Problem = std::variant<Product, Convolution>;

// Computes the node's output from its first input with a library, which is given as much of the
// node's tail as it does right. False if there is none, or if the tiled kernel is faster.
bool add_routine(Builder& builder, const Problem& problem, const std::function<Operand()>& weights);

// Tensor cores read both operands along the depth; float32 kernels prefer weights across it.
inline bool library_wants_depth_last(DType dtype) { return dtype == DType::kFloat16; }

}  // namespace sprat::gpu
