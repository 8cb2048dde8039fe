#include "cpu/conv.h"
#include "cpu/product.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

Tensor transposed(const Kernels& kernels, const Tensor& matrix, int64_t rows, Shape shape,
                  const Allocator& allocator) {
  Tensor result(DType::kFloat32, std::move(shape), allocator, "the weights");
  const int64_t columns = matrix.count() / rows;
  kernels.transpose({matrix.data<float>(), rows, columns, columns}, result.data<float>(), rows);
  return result;
}

}  // namespace

Step depthwise_conv(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const Constant& filters = *site.node().input(ops::kWeightsInput)->constant;
  const Allocator& allocator = site.allocator();
  const std::shared_ptr<const Tensor> weights = filters.packed(
      "by tap",
      [&](const Tensor& tensor) {
        return transposed(kernels, tensor, conv.filters, {conv.taps(), conv.filters}, allocator);
      },
      [&kernels, shape = filters.shape(), allocator](const Tensor& by_tap) {
        return transposed(kernels, by_tap, by_tap.shape()[0], shape, allocator);
      });

  const int64_t row_floats = conv.sweep.x.output * conv.filters;
  const double multiplies =
      static_cast<double>(conv.pixels()) * static_cast<double>(filters.shape()[0] * conv.taps());
  const Partition rows(conv.images * conv.sweep.y.output, 1,
                       task_count(multiplies, site.threads()));
  return {[=, &kernels](const Frame& frame) {
    for_each_product(frame.team, rows.parts(), [&](int64_t task, int /*thread*/) {
      const int64_t offset = rows[task].begin * row_floats;
      kernels.depthwise(conv.sweep, frame.input<float>(0), weights->data<float>(),
                        epilogue_of(frame, conv.activation).at(offset, 0), rows[task],
                        frame.output<float>() + offset);
    });
  }};
}

}  // namespace sprat::cpu
