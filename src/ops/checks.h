// Checks of operands and attributes, beyond those in ops/rules.h.
#pragma once

#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {

// These accept an absent operand.
void expect_rank(const Value* value, size_t rank);
void expect_shape(const Value* value, const Dims& shape);

// All inputs but those that are listed have the first one's type, which is floating.
void expect_floats(const Node& node, std::initializer_list<size_t> except = {});

// An integer attribute from 1 to limits::kWindow, which is required if it has no default.
int64_t count_attribute(const Attributes& attributes, std::string_view name,
                        std::optional<int64_t> otherwise = std::nullopt);

// A window's list of `length` entries up to limits::kWindow, which are `least` unless given.
Ints window_list(const Attributes& attributes, std::string_view name, size_t length, int64_t least);

// The size of each of `parts` equal parts of an axis.
Dim part_size(const Value& value, size_t axis, const Dim& parts);

// The one integer in an operand that decides a size, which may not be below `least`.
Dim known_count(const Value& operand, int64_t least);

// An index from data, which may count from the back.
inline int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail(Fault::kInput, "index {} is out of range for an axis of size {}", index, size);
  }
  return index < 0 ? index + size : index;
}

}  // namespace sprat::ops
