// Operators that move tokens by a position or a length that each item of the batch has for itself.
#include <cstring>

#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/lanes.h"

namespace sprat::ops {
namespace {

void expect_one_for_each(const Value* operand, const Dim& batch) {
  if (operand != nullptr) expect_type<Types<int64_t>>(*operand);
  expect_shape(operand, {batch});
}

void infer_reverse_sequence(Node& node) {
  const Value& x = *node.input(0);
  expect_rank_at_least(x, 2);
  const int64_t batch_axis = node.attributes.get<int64_t>("batch_axis", 1);
  if ((batch_axis != 0 && batch_axis != 1) ||
      node.attributes.get<int64_t>("time_axis", 0) != 1 - batch_axis) {
    fail(Fault::kModel, "of batch_axis and time_axis, one must be 0 and the other 1");
  }
  expect_one_for_each(node.input(1), x.shape[batch_axis]);
  node.output()->set_type(x.dtype, x.shape);
}

Step bind_reverse_sequence(const Site& site) {
  const Shape shape = site.output_shape();
  const int64_t batch_axis = site.attributes().get<int64_t>("batch_axis", 1);
  const int64_t steps = shape[1 - batch_axis];
  const Shape strides = dense_strides(shape);
  const size_t width = size_of(site.output_dtype());
  return {[=](const Frame& frame) {
    for (int64_t item = 0; item < shape[batch_axis]; ++item) {
      const int64_t length = frame.input<int64_t>(1)[item];
      if (length < 0 || length > steps) {
        fail(Fault::kInput, "a sequence has length {}, but there are {} steps", length, steps);
      }
      const auto at = [&](int64_t step) {
        return (item * strides[batch_axis] + step * strides[1 - batch_axis]) * width;
      };
      for (int64_t step = 0; step < steps; ++step) {
        std::memcpy(frame.output() + at(step),
                    frame.input(0) + at(step < length ? length - 1 - step : step),
                    strides[1] * width);
      }
    }
  }};
}

bool is_circular(const Attributes& attributes) {
  return choice<bool>(attributes, "mode", {"linear", "circular"});
}

void infer_tensor_scatter(Node& node) {
  const Value& cache = *node.input(0);
  const Value* update = node.input(1);
  const int64_t axis = settle_axis(node, -2);
  if (axis == 0) fail(Fault::kModel, "the axis may not be that of the batch");
  expect_same_type(cache, update);
  expect_rank(update, cache.rank());
  Dims shape = cache.shape;
  shape[axis] = min(shape[axis], update->shape[axis]);
  expect_shape(update, shape);
  expect_one_for_each(node.input(2), shape[0]);
  node.output()->set_type(cache.dtype, cache.shape);
}

Step bind_tensor_scatter(const Site& site) {
  const int64_t axis = site.attributes().get<int64_t>("axis");
  const Lanes cache(site.output_shape(), axis);
  const int64_t tokens = site.input_shape(1)[axis];
  const int64_t blocks_per_item = cache.outer / site.output_shape()[0];
  const size_t bytes = cache.inner * size_of(site.output_dtype());
  const bool wraps = is_circular(site.attributes());
  return {[=](const Frame& frame) {
    std::memcpy(frame.output(), frame.input(0), cache.outer * cache.length * bytes);
    const auto* starts = frame.input<int64_t>(2);
    for (int64_t block = 0; block < cache.outer; ++block) {
      const int64_t start = starts != nullptr ? starts[block / blocks_per_item] : 0;
      if (start < 0 || (!wraps && start > cache.length - tokens)) {
        fail(Fault::kInput, "cannot write {} tokens at index {} of a cache of {}", tokens, start,
             cache.length);
      }
      for (int64_t i = 0; i < tokens; ++i) {
        const int64_t place = (start % cache.length + i) % cache.length;
        std::memcpy(frame.output() + (block * cache.length + place) * bytes,
                    frame.input(1) + (block * tokens + i) * bytes, bytes);
      }
    }
  }};
}

constexpr std::array kOperators{
    Operator{.name = "ReverseSequence",
             .inputs = {2, 2},
             .attributes = "batch_axis time_axis",
             .infer = infer_reverse_sequence,
             .bind = bind_reverse_sequence},
    Operator{.name = "TensorScatter",
             .inputs = {2, 3},
             .attributes = "axis mode",
             .infer = infer_tensor_scatter,
             .bind = bind_tensor_scatter,
             .check = by_reading<is_circular>},
};

}  // namespace

std::span<const Operator> ragged_operators() { return kOperators; }

}  // namespace sprat::ops
