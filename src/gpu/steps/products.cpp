#include "core/checked.h"
#include "gpu/steps/binders.h"
#include "gpu/steps/routines.h"
#include "gpu/steps/tiled.h"
#include "ops/fused.h"

namespace sprat::gpu {

void bind_linear(Builder& builder) {
  const Site& site = builder.site();
  const int64_t columns = site.output_shape().back();
  const int64_t depth = site.input_shape(0).back();
  const int64_t rows = element_count(site.output_shape()) / columns;
  builder.step().work = rows * columns * depth;

  const DType dtype = site.output_dtype();
  const Shape strides =
      site.attributes().get<int64_t>("transposed", 0) != 0 ? Shape{1, depth} : Shape{columns, 1};
  const auto weights = [&](bool transposed) {
    const Shape order = transposed ? Shape{1, 0} : Shape{0, 1};
    return builder.rearranged(ops::kWeightsInput, dtype, permuted(Shape{depth, columns}, order),
                              permuted(strides, order));
  };
  Product problem{.dtype = dtype, .rows = rows, .columns = columns, .depth = depth};
  problem.transposed = library_wants_depth_last(dtype);
  if (add_routine(builder, problem, [&] { return weights(problem.transposed); })) return;
  add_tiled(builder, {rows, columns, depth, Axes({}, {{}, {}})}, weights(false));
}

void bind_matmul(Builder& builder) {
  Shape left = builder.site().input_shape(0);
  Shape right = builder.site().input_shape(1);
  if (left.size() == 1) left.insert(left.begin(), 1);
  if (right.size() == 1) right.push_back(1);
  const int64_t rows = left[left.size() - 2];
  const int64_t depth = left.back();
  const int64_t columns = right.back();

  const size_t rank = std::max(left.size(), right.size());
  Shape batch = builder.site().output_shape();
  batch.resize(rank - 2);
  const Axes axes(batch, {broadcast_strides(left, rank), broadcast_strides(right, rank)});
  builder.step().work = element_count(batch) * rows * columns * depth;

  const Product problem{.dtype = builder.site().output_dtype(),
                        .batch = axes.sizes[0],
                        .rows = rows,
                        .columns = columns,
                        .depth = depth,
                        .x_batch_stride = axes.strides[0][0],
                        .weights_batch_stride = axes.strides[1][0]};
  if (axes.rank() == 1 && add_routine(builder, problem, [&] { return builder.input(1); })) return;
  add_tiled(builder, {rows, columns, depth, axes}, builder.input(1));
}

}  // namespace sprat::gpu
