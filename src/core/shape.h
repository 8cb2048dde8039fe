#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace sprat {

using Shape = std::vector<int64_t>;

// The checked product of the sizes. Sizes beside a zero are checked too, so that any partial
// product of an accepted shape is safe to compute.
int64_t element_count(std::span<const int64_t> shape);

size_t byte_size(DType dtype, std::span<const int64_t> shape);

// Elements between neighbours on each axis of a row-major tensor.
Shape dense_strides(std::span<const int64_t> shape);

// The strides with which a row-major tensor is read when broadcast to `rank` axes.
Shape broadcast_strides(std::span<const int64_t> shape, size_t rank);

// "[1, 3, 224, 224]"
std::string to_string(std::span<const int64_t> shape);

// Entry i of the result is entry `axes[i]` of `items`, as in a Transpose.
template <class T>
std::vector<T> permuted(const std::vector<T>& items, std::span<const int64_t> axes) {
  std::vector<T> result;
  result.reserve(axes.size());
  for (const int64_t axis : axes) result.push_back(items[axis]);
  return result;
}

std::vector<int64_t> inverse_permutation(std::span<const int64_t> axes);

}  // namespace sprat
