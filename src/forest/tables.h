// A caller's rows as one model reads them. Each call checks what it can at once, and reading checks
// the rest. Faults are input errors. What is given must outlive the result.
#pragma once

#include "core/shape.h"
#include "forest/frame.h"
#include "forest/schema.h"

namespace sprat::forest {

// For a shape of [rows, features]. The strides are empty for row-major order.
std::shared_ptr<const Table> table_of(DType dtype, const Shape& shape, const Shape& byte_strides,
                                      const void* data, const Schema& schema);

// Columns are matched by name where both have names, and otherwise by position. A frame without
// names counts as an array.
std::shared_ptr<const Table> table_of(std::shared_ptr<const Frame> frame, const Schema& schema);

std::shared_ptr<const Table> table_of(const Sparse& sparse, const Schema& schema);

}  // namespace sprat::forest
