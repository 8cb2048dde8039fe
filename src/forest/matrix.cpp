#include "forest/matrix.h"

#include <span>

#include "core/allocator.h"
#include "core/narrow.h"

namespace sprat::forest {
namespace {

// A few rows at a time, so that each is read from start to end as the prefetcher expects, and each
// line of the block is written once.
template <int kRows, class Stored, class T>
void copy_rows(const std::byte* data, int64_t row_stride, int64_t feature_stride,
               std::span<const Selection::Pair> pairs, T* block, int64_t stride) {
  for (const auto& [feature, channel] : pairs) {
    const std::byte* column = data + feature * feature_stride;
    T* values = block + channel * stride;
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      values[row] = static_cast<T>(load<Stored>(column + row * row_stride));
    }
  }
}

}  // namespace

bool Strided::holds_numbers() const {
  return ComputeTypes::contains(dtype) || NarrowType::find(dtype) != nullptr;
}

bool Strided::holds_integers() const {
  return NumberTypes::contains(dtype) && !FloatTypes::contains(dtype);
}

int64_t Strided::narrow_integer(int64_t index) const {
  return NumberTypes::dispatch(
      dtype, [&]<class Stored>(Stored) { return static_cast<int64_t>(load<Stored>(at(index))); });
}

template <class T>
void Strided::read(int64_t first, int64_t count, T* values) const {
  const std::byte* next = at(first);
  const int64_t step = stride;
  if (dtype == kDTypeOf<T> && step == sizeof(T)) {
    std::memcpy(values, next, count * sizeof(T));
  } else if (NumberTypes::contains(dtype)) {
    NumberTypes::dispatch(dtype, [&]<class Stored>(Stored) {
      for (int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(load<Stored>(next + i * step));
    });
  } else if (const NarrowType* type = NarrowType::find(dtype)) {
    for (int64_t i = 0; i < count; ++i, next += step) {
      values[i] = type->decode(type->bits > 8 ? load<uint16_t>(next) : load<uint8_t>(next));
    }
  } else {
    for (int64_t i = 0; i < count; ++i) values[i] = load<uint8_t>(next + i * step) != 0 ? 1 : 0;
  }
}

template void Strided::read(int64_t, int64_t, float*) const;
template void Strided::read(int64_t, int64_t, double*) const;

Matrix::Matrix(Strided first_column, int64_t feature_stride, int64_t rows, bool rounds_integers)
    : TableOf(rows,
              first_column.has_doubles() && !(rounds_integers && first_column.holds_integers())),
      first_column_(first_column),
      feature_stride_(feature_stride) {}

template <class T>
void Matrix::fill(const Selection& selection, int64_t first, const Block<T>& block) const {
  const int64_t row_stride = first_column_.stride;
  const bool is_by_rows = block.rows == 1 || std::abs(feature_stride_) < std::abs(row_stride);
  if (is_by_rows && FloatTypes::contains(first_column_.dtype)) {
    return FloatTypes::dispatch(first_column_.dtype, [&]<class Stored>(Stored) {
      const auto copy = [&](auto copy_some, int64_t row) {
        copy_some(first_column_.at(first + row), row_stride, feature_stride_, selection.pairs(),
                  block.values + row, block.stride);
      };
      int64_t row = 0;
      constexpr int kLine = kAlignment / sizeof(T);
      for (; row + kLine <= block.rows; row += kLine) copy(copy_rows<kLine, Stored, T>, row);
      for (; row + 4 <= block.rows; row += 4) copy(copy_rows<4, Stored, T>, row);
      for (; row < block.rows; ++row) copy(copy_rows<1, Stored, T>, row);
    });
  }
  const bool rounds = std::is_same_v<T, double> && !has_doubles();
  for (int64_t channel = 0; channel < selection.size(); ++channel) {
    Strided column = first_column_;
    column.data += selection.features()[channel] * feature_stride_;
    column.read(first, block.rows, block.channel(channel));
    if (!rounds) continue;
    for (T& value : std::span(block.channel(channel), block.rows))
      value = static_cast<float>(value);
  }
}

template void Matrix::fill(const Selection&, int64_t, const Block<float>&) const;
template void Matrix::fill(const Selection&, int64_t, const Block<double>&) const;

}  // namespace sprat::forest
