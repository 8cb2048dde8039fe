// Bringing a caller's tensor into the model's element type and into row-major order.
#pragma once

#include "runtime/inputs.h"

namespace sprat {

// The bytes that a tensor's elements lie among. Strides may be negative, and so may `begin`.
struct Extent {
  int64_t begin = 0;
  int64_t bytes = 0;
};

Extent extent_of(const TensorView& tensor);

// Whether the elements are aligned and in row-major order.
bool is_dense(const TensorView& tensor);

// In bytes.
Shape row_major_strides(const Shape& shape, DType dtype);

// Whether steps can read the elements where they are. A team helps to check truth values.
bool is_usable_as(const TensorView& tensor, DType dtype, Team* team = nullptr);

// Floating numbers are rounded to a floating type. Any other change of a value is an input error.
Tensor convert(const TensorView& tensor, const Spec& spec, const Allocator& allocator);

}  // namespace sprat
