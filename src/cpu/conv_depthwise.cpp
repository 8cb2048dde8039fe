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

RowLayer depthwise_rows(const Site& site, const Kernels& kernels, const Convolution& conv) {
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

  const auto run = [=, &kernels, stretches = Stretches(conv.sweep)](const RowCall& row) {
    const kernels::Epilogue epilogue = epilogue_of(row.frame, conv.activation);
    stretches.for_each(row, [&](const kernels::Sweep& part, int64_t offset) {
      kernels.depthwise(part, row.input, weights->data<float>(),
                        epilogue.at(row.offset + offset, 0), {row.y, row.y + 1},
                        row.output + offset);
    });
  };
  return {&site.node(), conv.sweep, conv.images, conv.filters,
          conv.taps(),  run,        0,           1 << ops::kWeightsInput};
}

}  // namespace sprat::cpu
