#include "core/tensor.h"

namespace sprat {

Tensor::Tensor(DType dtype, Shape shape, const Allocator& allocator, std::string_view purpose)
    : dtype_(dtype),
      shape_(std::move(shape)),
      buffer_(std::make_shared<Buffer>(allocator.allocate(byte_size(dtype, shape_), purpose))) {}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

}  // namespace sprat
