// The operators that rewrites and expansions make. All but View work on float32 alone, and have no
// plain implementation: each is checked against the nodes that it replaced.
//
// View(x)
//   x's elements under the Dims attribute "shape". Stands for every kind of reshape.
//
// Linear(x [..., K], weights, bias [N]?, residual [..., N]?)
//   activation(x weights + bias + residual). The weights are a constant, [K, N], or [N, K] if the
//   attribute "transposed" is 1. The bias is a constant.
//
// ConvNhwc(x [N, H, W, C], weights [M, C / group, KH, KW], bias [M]?, residual [N, OH, OW, M]?)
//   activation(convolution + bias + residual), with constant weights and bias, the attribute
//   "group" and a window (ops/window.h). Weights of a 1-D convolution have no KH axis.
//
// MaxPoolNhwc(x), AveragePoolNhwc(x)
//   ONNX's pooling on [N, H, W, C], with a window and, for averages, "count_include_pad". Under
//   ceil_mode the last window may reach past the padding; that part never counts.
//
// GlobalAveragePoolNhwc(x [N, H, W, C])
//   The mean over H and W, as [N, 1, 1, C].
//
// FusedAttention(q, k, v, mask?)
//   softmax(scale * q k' + mask) v for each batch and head, as [batch, queries, heads, v's depth].
//   The operands are read in place through strides: see AttentionShape.
//
// BoundedAttention(q [B, H, Q, D], k [B, G, K, D], v [B, G, K, E], first, end, terms?)
//   Attention, as [B, Q, H, E], in which each query sees the keys from its int64 `first` up to its
//   `end`, which are [B, 1, Q, 1]. Those keys' scores gain `terms`, whose four axes broadcast to
//   [B, H, Q, K], and the others gain "hidden". It has ONNX's "scale" and "softcap", and its zeros
//   for a query that sees nothing.
#pragma once

#include <array>
#include <optional>

#include "core/activation.h"
#include "graph/step.h"

namespace sprat::ops {

// Where Linear and ConvNhwc have their operands.
inline constexpr size_t kWeightsInput = 1;
inline constexpr size_t kBiasInput = 2;
inline constexpr size_t kResidualInput = 3;

// What a Linear or a ConvNhwc applies last.
Activation fused_activation(const Node& node);

// The function that a node such as Relu, Gelu or Clip with constant bounds applies to its first
// input, if that is float32.
std::optional<Activation> as_activation(const Node& node);

// Element [batch][head][row][column] is at offset + the sum of each index times its stride.
struct AttentionOperand {
  int64_t offset = 0;
  std::array<int64_t, 4> strides = {};
};

struct AttentionShape {
  int64_t batch;
  int64_t heads;
  int64_t queries;
  int64_t keys;  // At least 1.
  int64_t depth;
  int64_t value_depth;
  float scale;

  // Rows are tokens and columns are channels, with a column stride of 1. Other strides may be 0.
  AttentionOperand q;
  AttentionOperand k;
  AttentionOperand v;

  // Rows are queries and columns are keys, with a column stride of 1, or 0 if there is one key.
  AttentionOperand mask;
};

AttentionShape attention_shape(const Site& site);

}  // namespace sprat::ops
