// Operators that only move elements.
#include <algorithm>
#include <utility>

#include "gpu/steps/axes.h"
#include "gpu/steps/binders.h"
#include "ops/lanes.h"

namespace sprat::gpu {
namespace {

// Over `shape`, x and the indices move by their strides, and each index picks along an axis of x.
struct Gathering {
  Shape shape;
  Shape x_strides;
  Shape index_strides;
  Shape axis_sizes;
  Shape axis_strides;
};

void add_gather(Builder& builder, const Gathering& gathering) {
  const auto throw_fault = [sizes = gathering.axis_sizes](int64_t index) {
    const auto size = std::find_if(sizes.begin(), sizes.end(),
                                   [&](int64_t n) { return index < -n || index >= n; });
    fail(Fault::kInput, "index {} is out of range for an axis of size {}", index, *size);
  };
  // Every index into an empty axis is wrong, even the 0 that the kernel cannot report.
  if (element_count(gathering.axis_sizes) == 0) throw_fault(0);

  const Axes axes(gathering.shape, {gathering.x_strides, gathering.index_strides});
  const Operand x = builder.input(0);
  const bool moves_runs = axes.strides[0].back() == 1 && axes.strides[1].back() == 0;
  const int64_t pack = moves_runs ? pack_for({x.dtype}, {axes.sizes.back()}) : 1;
  const int64_t packs = element_count(axes.sizes) / pack;
  builder.add(Launch::over("gather", packs)
                  .define("RANK", axes.rank())
                  .define("PACK", pack)
                  .define("COORDINATES", std::ssize(gathering.axis_sizes))
                  .define("NUMBER", number_type(x.dtype))
                  .input("x", x)
                  .input("indices", builder.input(1))
                  .output("y", builder.output())
                  .output("fault", builder.fault(throw_fault))
                  .number("packs", packs)
                  .numbers("sizes", axes.sizes)
                  .numbers("x_strides", axes.strides[0])
                  .numbers("index_strides", axes.strides[1])
                  .numbers("axis_sizes", gathering.axis_sizes)
                  .numbers("axis_strides", gathering.axis_strides));
}

}  // namespace

void bind_gather(Builder& builder) {
  const ops::Lanes x(builder.site().input_shape(0), builder.attributes().get<int64_t>("axis"));
  add_gather(builder, {.shape = {x.outer, element_count(builder.site().input_shape(1)), x.inner},
                       .x_strides = {x.length * x.inner, 0, 1},
                       .index_strides = {0, 1, 0},
                       .axis_sizes = {x.length},
                       .axis_strides = {x.inner}});
}

void bind_gather_elements(Builder& builder) {
  const int64_t axis = builder.attributes().get<int64_t>("axis");
  const Shape from = builder.site().input_shape(0);
  const Shape to = builder.site().output_shape();
  Shape strides = dense_strides(from);
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  add_gather(builder, {to, strides, dense_strides(to), {from[axis]}, {axis_stride}});
}

void bind_gather_nd(Builder& builder) {
  const int64_t first = builder.attributes().get<int64_t>("batch_dims", 0);
  const Shape from = builder.site().input_shape(0);
  const Shape index_shape = builder.site().input_shape(1);
  const int64_t depth = index_shape.back();
  const ops::Lanes x(from, first, first + depth);
  const int64_t count = ops::Lanes(index_shape, first, index_shape.size() - 1).length;
  const Shape shape{x.outer, count, x.inner};
  const Shape x_strides{x.length * x.inner, 0, 1};
  if (depth == 0) {
    return builder.add_copy(shape, {builder.output(), dense_strides(shape)},
                            {builder.input(0), x_strides});
  }
  const auto indexed = [&](const Shape& all) {
    return Shape(all.begin() + first, all.begin() + first + depth);
  };
  add_gather(
      builder,
      {shape, x_strides, {count * depth, depth, 0}, indexed(from), indexed(dense_strides(from))});
}

void bind_concat(Builder& builder) {
  const int64_t axis = builder.attributes().get<int64_t>("axis");
  Strided target{builder.output(), dense_strides(builder.site().output_shape())};
  for (size_t i = 0; i < builder.site().node().inputs.size(); ++i) {
    const Shape shape = builder.site().input_shape(i);
    builder.add_copy(shape, target, {builder.input(i), dense_strides(shape)});
    target.start += shape[axis] * target.strides[axis];
  }
}

// Each axis of the output is two: the repeat, which does not move in the input, and the input's.
void bind_tile(Builder& builder) {
  const Shape from = builder.site().input_shape(0);
  const Shape to = builder.site().output_shape();
  const Shape strides = dense_strides(from);
  Shape shape;
  Strided source{builder.input(0), {}};
  for (size_t axis = 0; axis < from.size(); ++axis) {
    shape.insert(shape.end(), {to[axis] / from[axis], from[axis]});
    source.strides.insert(source.strides.end(), {0, strides[axis]});
  }
  builder.add_copy(shape, {builder.output(), dense_strides(shape)}, source);
}

void bind_triangle(Builder& builder) {
  const Shape shape = builder.site().output_shape();
  builder.add(Launch::over("triangle", element_count(shape))
                  .input("x", builder.input(0))
                  .input("diagonal", builder.optional_input(1))
                  .output("y", builder.output())
                  .number("count", element_count(shape))
                  .number("rows", shape[shape.size() - 2])
                  .number("columns", shape.back())
                  .number("upper", builder.attributes().get<int64_t>("upper", 1) != 0));
}

}  // namespace sprat::gpu
