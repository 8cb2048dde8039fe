// One list of operators for each source file.
#pragma once

#include <span>

#include "graph/operator.h"

namespace sprat::ops {

std::span<const Operator> activation_operators();
std::span<const Operator> arithmetic_operators();
std::span<const Operator> cast_operators();
std::span<const Operator> conv_operators();
std::span<const Operator> fused_operators();
std::span<const Operator> gather_operators();
std::span<const Operator> generator_operators();
std::span<const Operator> joining_operators();
std::span<const Operator> logic_operators();
std::span<const Operator> math_operators();
std::span<const Operator> matmul_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> padding_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> scan_operators();
std::span<const Operator> selection_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> softmax_operators();

}  // namespace sprat::ops
