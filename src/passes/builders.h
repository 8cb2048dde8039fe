// Small pieces of graph that several rewrites make.
#pragma once

#include <optional>
#include <vector>

#include "graph/pattern.h"

namespace sprat::passes {

inline bool is_float32(const Value& value) { return value.dtype == DType::kFloat32; }
inline bool is_weight(const Value& value) { return value.constant && is_float32(value); }

// The node that computes `value`, if it is the named operator.
Node* made_by(const Value* value, std::string_view name);

// Whether two shapes are the same at every input size. Records no guard.
bool always_equal(const Dims& a, const Dims& b);

// `value` under another shape. A constant stays a constant.
Value* view(Match& match, Value* value, const Dims& shape);

// `value` with axes of size 1 put in front until it has `rank`.
Value* with_rank(Match& match, Value* value, size_t rank);

// Merges with a Transpose that made `value`, and emits nothing if the two cancel.
Value* transpose(Match& match, Value* value, Ints axes);

// Whether a Transpose moves only axes of size 1, and so no element.
bool moves_nothing(const Dims& shape, const Ints& axes);

// The one slice along its axis that a Gather takes, if its index is a constant that is in range.
std::optional<Dim> single_index(const Node& node);

Value* float_constant(Graph& graph, const std::vector<double>& elements, Shape shape);

// y = scale[channel] * x + shift[channel]
struct ChannelAffine {
  std::vector<double> scale;
  std::vector<double> shift;

  bool is_finite() const;
};

// Empty unless the BatchNormalization has constant, usable statistics for `channels`.
std::optional<ChannelAffine> batch_norm_affine(const Node& node, int64_t channels);

}  // namespace sprat::passes
