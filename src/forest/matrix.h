#pragma once

#include <cstddef>
#include <cstring>

#include "core/dtype.h"
#include "forest/table.h"

namespace sprat::forest {

// From an address of any alignment.
template <class Stored>
Stored load(const std::byte* at) {
  Stored value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

// Numbers of any type, or strings, that are a fixed number of bytes apart. They need not be
// aligned.
struct Strided {
  DType dtype = DType::kUndefined;
  const std::byte* data = nullptr;
  int64_t stride = 0;

  const std::byte* at(int64_t index) const { return data + index * stride; }

  bool holds_numbers() const;
  bool holds_integers() const;

  // For integers.
  int64_t integer(int64_t index) const {
    if (dtype == DType::kInt32) return load<int32_t>(at(index));
    return dtype == DType::kInt64 ? load<int64_t>(at(index)) : narrow_integer(index);
  }
  int64_t narrow_integer(int64_t index) const;

  // Whether reading them as float32 may change a value.
  bool has_doubles() const { return size_of(dtype) > 2 && dtype != DType::kFloat32; }

  // For numbers.
  template <class T>
  void read(int64_t first, int64_t count, T* values) const;
};

// Rows of numbers, read as they are.
class Matrix final : public TableOf<Matrix> {
 public:
  // `first_column` is feature 0 of each row, and the next feature is `feature_stride` bytes on.
  Matrix(Strided first_column, int64_t feature_stride, int64_t rows, bool rounds_integers);

  template <class T>
  void fill(const Selection& selection, int64_t first, const Block<T>& block) const;

 private:
  Strided first_column_;
  int64_t feature_stride_;
};

}  // namespace sprat::forest
