// Walking several tensors in step, each with its own strides: the loop beneath broadcasting,
// transposes, slices and reductions.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/limits.h"
#include "core/shape.h"

namespace sprat {

// A loop over `shape` in row-major order for N operands. Axes of size 1 are dropped, and
// neighbours that every operand crosses evenly are merged, so the innermost axis, a "row", is as
// long as it can be.
template <size_t N>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, N>;

  struct Axis {
    int64_t size;
    Offsets strides;
  };

  StridedLoop(std::span<const int64_t> shape, const std::array<Shape, N>& strides)
      : count_(element_count(shape)) {
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) continue;
      Axis axis{shape[i], {}};
      for (size_t k = 0; k < N; ++k) axis.strides[k] = strides[k][i];
      if (!axes_.empty() && continues(axes_.back(), axis)) {
        axis.size *= axes_.back().size;
        axes_.pop_back();
      }
      axes_.push_back(axis);
    }
    if (axes_.empty()) axes_.push_back({1, {}});
  }

  // Outermost first; never empty.
  const std::vector<Axis>& axes() const { return axes_; }
  const Axis& row() const { return axes_.back(); }
  int64_t count() const { return count_; }

  // Calls body(offsets, length) for each row, or part of one, among elements [begin, end).
  template <class Body>
  void for_each_row(int64_t begin, int64_t end, Body&& body) const {
    if (begin >= end) return;
    const size_t last = axes_.size() - 1;
    std::array<int64_t, limits::kRank> index;
    Offsets offsets{};
    int64_t rest = begin;
    for (size_t i = last + 1; i-- > 0;) {
      index[i] = rest % axes_[i].size;
      rest /= axes_[i].size;
      advance(offsets, axes_[i], index[i]);
    }
    for (int64_t column = index[last];; column = 0) {
      const int64_t length = std::min(row().size - column, end - begin);
      body(offsets, length);
      begin += length;
      if (begin == end) return;
      advance(offsets, row(), -column);
      size_t i = last - 1;
      for (; ++index[i] == axes_[i].size; --i) {
        index[i] = 0;
        advance(offsets, axes_[i], 1 - axes_[i].size);
      }
      advance(offsets, axes_[i], 1);
    }
  }

  template <class Body>
  void for_each_row(Body&& body) const {
    for_each_row(0, count_, body);
  }

 private:
  static bool continues(const Axis& outer, const Axis& inner) {
    for (size_t k = 0; k < N; ++k) {
      if (outer.strides[k] != inner.strides[k] * inner.size) return false;
    }
    return true;
  }

  static void advance(Offsets& offsets, const Axis& axis, int64_t steps) {
    for (size_t k = 0; k < N; ++k) offsets[k] += steps * axis.strides[k];
  }

  std::vector<Axis> axes_;
  int64_t count_;
};

// Copies elements [begin, end) of `loop`, whose operands are the target and then the source, with
// strides in bytes. Neither needs to be aligned.
void copy_strided(const StridedLoop<2>& loop, size_t element_size, void* target, const void* source,
                  int64_t begin, int64_t end);

// The loop for copy_strided, from strides in elements.
StridedLoop<2> copy_loop(std::span<const int64_t> shape, size_t element_size, Shape target_strides,
                         Shape source_strides);

}  // namespace sprat
