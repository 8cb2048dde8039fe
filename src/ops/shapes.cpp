// Operators that read or change a shape, and leave the elements as they are.
#include <algorithm>

#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void infer_shape(Node& node) {
  const Dims& shape = node.input(0)->shape;
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t otherwise) {
    const int64_t axis = node.attributes.get<int64_t>(name, otherwise);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(start, bound("end", rank));
  node.output()->set_type(DType::kInt64, {end - start});
  node.output()->sizes = Dims(shape.begin() + start, shape.begin() + end);
}

void infer_size(Node& node) {
  node.output()->set_type(DType::kInt64, {});
  node.output()->sizes = Dims{product(node.input(0)->shape)};
}

void infer_reshape(Node& node) {
  const Value& x = *node.input(0);
  const Dims asked = node.input(1)->known_integers();
  const auto refuse = [&] {
    fail(Fault::kInput, "cannot reshape {} to {}", to_string(x.shape), to_string(asked));
  };
  const bool zero_copies = !flag(node.attributes, "allowzero");
  Dims shape = asked;
  std::optional<size_t> open_axis;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& size = shape[axis];
    if ((axis < x.rank() && size.is_always(x.shape[axis])) || size > 0) continue;
    if (size == 0) {
      if (zero_copies && axis >= x.rank()) refuse();
      if (zero_copies) size = x.shape[axis];
    } else {
      if (open_axis || size != -1) refuse();
      open_axis = axis;
      size = 1;
    }
  }
  const Dim count = product(x.shape);
  if (open_axis) {
    const Dim others = product(shape);
    if (others <= 0) refuse();
    shape[*open_axis] = floor_div(count, others);
  }
  if (product(shape) != count) refuse();
  node.output()->set_type(x.dtype, std::move(shape));
}

void infer_flatten(Node& node) {
  const Value& x = *node.input(0);
  // The axis may also be one past the last.
  const bool is_end = node.attributes.get<int64_t>("axis", 1) == std::ssize(x.shape);
  const size_t axis = is_end ? x.rank() : settle_axis(node, 1);
  const std::span<const Dim> shape = x.shape;
  node.output()->set_type(x.dtype, {product(shape.first(axis)), product(shape.subspan(axis))});
}

void infer_squeeze(Node& node) {
  const Value& x = *node.input(0);
  const Ints axes = listed_axes(node.input(1), x.rank(), 0);
  Dims shape;
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    const bool is_listed = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if ((is_listed || axes.empty()) && x.shape[axis] == 1) continue;
    if (is_listed) {
      fail(Fault::kInput, "cannot squeeze axis {} of shape {}", axis, to_string(x.shape));
    }
    shape.push_back(x.shape[axis]);
  }
  node.output()->set_type(x.dtype, std::move(shape));
}

void infer_unsqueeze(Node& node) {
  const Value& x = *node.input(0);
  Ints axes = pin(node.input(1)->known_integers());
  const size_t rank = x.rank() + axes.size();
  axes = normalise_axes(std::move(axes), rank);
  std::sort(axes.begin(), axes.end());
  Dims shape = x.shape;
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  node.output()->set_type(x.dtype, std::move(shape));
}

void infer_identity(Node& node) {
  node.output()->set_type(node.input(0)->dtype, node.input(0)->shape);
}

constexpr Operator reshape(std::string_view name, decltype(Operator::infer) infer,
                           Arity inputs = {}, std::string_view attributes = {}) {
  return {.name = name,
          .inputs = inputs,
          .attributes = attributes,
          .flow = Flow::kReshape,
          .infer = infer};
}

constexpr std::array kOperators{
    Operator{.name = "Shape",
             .attributes = "start end",
             .infer = infer_shape,
             .result_type = type_is<DType::kInt64>},
    Operator{.name = "Size", .infer = infer_size, .result_type = type_is<DType::kInt64>},
    reshape("Identity", infer_identity),
    reshape("Reshape", infer_reshape, {2, 2}, "allowzero"),
    reshape("Flatten", infer_flatten, {1, 1}, "axis"),
    reshape("Squeeze", infer_squeeze, {1, 2}),
    reshape("Unsqueeze", infer_unsqueeze, {2, 2}),
};

}  // namespace

std::span<const Operator> shape_operators() { return kOperators; }

}  // namespace sprat::ops
