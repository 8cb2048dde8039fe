// The plain matrix product, beneath MatMul, Gemm and Conv.
#pragma once

#include <algorithm>
#include <array>

#include "ops/numbers.h"

namespace sprat::ops {

template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride;
  int64_t column_stride;

  T at(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  Matrix from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

// A product is computed a tile at a time. A tile's row fits in eight SSE or NEON registers, and it
// has enough rows to repay fetching the right operand.
inline constexpr int64_t kTileRows = 128;
inline constexpr int64_t kTileColumns = 32;

// This many products are summed in their own type, which is quick, and those sums in double, which
// keeps a long sum accurate.
inline constexpr int64_t kRunLength = 64;

struct TileSize {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// Calls store(row, column, sum) for each element of a times b, where fetch(k, target) writes
// row k of b. A sum's order depends on the depth alone.
template <class T, class Fetch, class Store>
void multiply_tile(const TileSize& size, const Matrix<T>& a, const Fetch& fetch,
                   const Store& store) {
  std::array<std::array<Total<T>, kTileColumns>, kTileRows> totals;
  std::array<std::array<T, kTileColumns>, kRunLength> b;
  std::fill_n(totals.begin(), size.rows, std::array<Total<T>, kTileColumns>{});
  for (int64_t start = 0; start < size.depth; start += kRunLength) {
    const int64_t length = std::min(kRunLength, size.depth - start);
    for (int64_t k = 0; k < length; ++k) {
      b[k] = {};
      fetch(start + k, b[k].data());
    }
    for (int64_t row = 0; row < size.rows; ++row) {
      std::array<Wrapping<T>, kTileColumns> sums{};
      for (int64_t k = 0; k < length; ++k) {
        const auto factor = static_cast<Wrapping<T>>(a.at(row, start + k));
#pragma GCC unroll 8
        for (int64_t j = 0; j < kTileColumns; ++j) sums[j] += factor * b[k][j];
      }
      for (int64_t j = 0; j < kTileColumns; ++j) totals[row][j] += sums[j];
    }
  }
  for (int64_t row = 0; row < size.rows; ++row) {
    for (int64_t j = 0; j < size.columns; ++j) store(row, j, totals[row][j]);
  }
}

}  // namespace sprat::ops
