#pragma once

#include "core/narrow.h"
#include "core/tensor.h"

namespace sprat::ops {

// Whether the type is one of the ComputeTypes or a narrow one.
bool is_number(DType dtype);

// Cast's conversion of `count` elements, from a number type or strings to a number type.
void cast_elements(DType from, const void* x, int64_t count, DType to, void* y,
                   Rounding rounding = {});

// The same for a tensor. Here the result may be strings too.
Tensor cast_tensor(const Tensor& x, DType to, const Allocator& allocator);

}  // namespace sprat::ops
