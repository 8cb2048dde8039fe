#include "core/shape.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/checked.h"

namespace sprat {

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    empty |= size == 0;
    if (size != 0) count = checked_mul(count, size);
  }
  return empty ? 0 : count;
}

size_t byte_size(DType dtype, std::span<const int64_t> shape) {
  return checked_mul(element_count(shape), static_cast<int64_t>(size_of(dtype)));
}

Shape dense_strides(std::span<const int64_t> shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = checked_mul(stride, shape[axis]);
  }
  return strides;
}

Shape broadcast_strides(std::span<const int64_t> shape, size_t rank) {
  Shape strides = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

std::string to_string(std::span<const int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::vector<int64_t> inverse_permutation(std::span<const int64_t> axes) {
  std::vector<int64_t> inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = static_cast<int64_t>(i);
  return inverse;
}

}  // namespace sprat
