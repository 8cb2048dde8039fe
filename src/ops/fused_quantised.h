// The operators on quantised tensors that rewrites make. Like those of ops/fused.h, they have no
// plain implementation.
//
// IntegerLinear(x, weights, bias?, residual?, x_zero?, weight_zeros?, scales?, offsets?)
// IntegerConvNhwc(the same)
//   Linear and ConvNhwc on bytes less their zero points. The int32 offsets are added to the sums,
//   which are the result unless there are scales; then the bias and the rest apply to
//   sums * scales. x's zero point is one number. The others are one number or one for each column,
//   and all but the scales are constant. With the Scale "y", the result is quantised.
//
// CodedLinear(x, codes, bias?, residual?, scales, zero_points?)
//   Linear with the constant weights and the attributes of ops/coded_weights.h.
//
// QuantiseBytes(x), DequantiseBytes(x)
//   QuantizeLinear with the Scale "y", and DequantizeLinear with the Scale "x".
//
// AddBytes(x, other), MulBytes(x, other)
//   The sum or product of two tensors of one shape, with the Scales "x" and "other", after any
//   clamp, and quantised by the Scale "y".
//
// A Scale is three attributes; see set_scale.
#pragma once

#include <string>

#include "ops/fused.h"

namespace sprat::ops {

inline constexpr size_t kZeroPointInput = 4;
inline constexpr size_t kWeightZerosInput = 5;
inline constexpr size_t kScalesInput = 6;
inline constexpr size_t kOffsetsInput = 7;

inline constexpr size_t kCodeScalesInput = 4;
inline constexpr size_t kCodeZerosInput = 5;

// One scale and one zero point for a tensor of uint8 or int8.
struct Scale {
  DType dtype;
  int64_t zero_point;
  float scale;
};

void set_scale(Attributes& attributes, const std::string& name, const Scale& scale);
std::optional<Scale> find_scale(const Attributes& attributes, const std::string& name);

// Whether the node is one of the three products above, with a float32 result.
bool is_quantised_layer(const Node& node);

}  // namespace sprat::ops
