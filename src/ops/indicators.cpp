// Operators that mark one place along an axis.
#include <cstring>

#include "ops/cast.h"
#include "ops/formula.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

// `places` has size 1 on `axis`, and the result has `size`.
Value* marks(const Formula& f, Value* places, size_t axis, const Dim& size) {
  // Narrow integers compare faster, and none that is out of range may wrap round into it.
  const DType dtype = size <= std::numeric_limits<int32_t>::max() ? DType::kInt32 : DType::kInt64;
  places = f.cast(f("Clip", {places, f.size(-1), f.size(size)}), dtype);
  return f("Equal", {places, f.indices(size, places->rank() - 1 - axis, dtype)});
}

Dim one_hot_depth(const Value& depth) {
  if (!FloatTypes::contains(depth.dtype)) return known_count(depth, 0);
  expect_one_element(&depth);
  const double number = depth.known_numbers().front();
  if (number < 0) fail(Fault::kInput, "the depth is {}, but may not be negative", number);
  return convert<int64_t>(number);
}

Value* one_hot(const Formula& f) {
  const Dim depth = one_hot_depth(*f.input(1));
  expect_type<NumberTypes>(*f.input(0));
  expect_shape(f.input(2), {2});
  const int64_t axis =
      normalise_axis(f.attributes().get<int64_t>("axis", -1), f.input(0)->rank() + 1);
  Value* places = f.unsqueeze(f.cast(f.input(0), DType::kInt64), axis);
  places = f("Where", {f.with("Less", places, 0), f("Add", {places, f.size(depth)}), places});
  return f("Where", {marks(f, places, axis, depth), f.slice(f.input(2), 0, 1, 2),
                     f.slice(f.input(2), 0, 0, 1)});
}

DType eye_type(const Node& node, size_t /*output*/, InputTypes inputs) {
  return named_type(node, "dtype", inputs[0]);
}

void infer_eye(Node& node) {
  const Value* x = node.input(0);
  expect_rank(x, 2);
  node.output()->set_type(eye_type(node, 0, {&x->dtype, 1}), x->shape);
  if (!is_number(node.output()->dtype)) refuse_type(*node.output());
}

Step bind_eye(const Site& site) {
  const int64_t rows = site.output_shape()[0];
  const int64_t columns = site.output_shape()[1];
  const int64_t k = std::clamp(site.attributes().get<int64_t>("k", 0), -rows, columns);
  const Tensor one = cast_tensor(Tensor::of<float>({1}, {}, site.allocator()), site.output_dtype(),
                                 site.allocator());
  return {[=, width = one.bytes()](const Frame& frame) {
    std::memset(frame.output(), 0, rows * columns * width);
    for (int64_t row = std::max<int64_t>(-k, 0); row < std::min(rows, columns - k); ++row) {
      std::memcpy(frame.output() + (row * columns + row + k) * width, one.data(), width);
    }
  }};
}

// The reader sets "flattens" before opset 13, when the axes from "axis" on counted as one.
Value* hardmax(const Formula& f) {
  Value* x = f.input(0);
  expect_type<FloatTypes>(*x);
  const bool flattens = flag(f.attributes(), "flattens");
  int64_t axis = normalise_axis(f.attributes().get<int64_t>("axis", flattens ? 1 : -1), x->rank());
  if (product(x->shape) == 0) return x;
  Value* lanes = flattens ? f("Flatten", {x}, {{"axis", std::exchange(axis, 1)}}) : x;
  Value* places = f("ArgMax", {lanes}, {{"axis", axis}});
  return f.reshape(f.cast(marks(f, places, axis, lanes->shape[axis]), x->dtype), x->shape);
}

constexpr std::array kOperators{
    Operator{.name = "OneHot",
             .inputs = {3, 3},
             .attributes = "axis",
             .expand = defined_by<one_hot>,
             .result_type = type_of_input<2>},
    Operator{.name = "EyeLike",
             .attributes = "dtype k",
             .infer = infer_eye,
             .bind = bind_eye,
             .result_type = eye_type},
    Operator{.name = "Hardmax", .attributes = "axis", .expand = defined_by<hardmax>},
};

}  // namespace

std::span<const Operator> indicator_operators() { return kOperators; }

}  // namespace sprat::ops
