#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/planes.cpp"
#include "kernels/planes.h"

#include <hwy/foreach_target.h>

#include <limits>

#include "kernels/beside.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Calls finish(lanes, total, row, column) with add(total, tap, x) taken over the taps. Four vectors
// go at once where they can, since each step waits for the one before.
template <class Add, class Finish>
HWY_INLINE void for_each_window(const PlaneWindow& window, Vector start, const Add& add,
                                const Finish& finish) {
  constexpr int kRun = 4;
  const std::span<const int64_t> taps = window.taps;
  for (int64_t row = 0; row < window.rows; ++row) {
    const float* x = window.plane + row * window.row_stride;
    int64_t column = 0;
    for (; column + kRun * kLanes <= window.columns; column += kRun * kLanes) {
      Vector totals[kRun] = {start, start, start, start};
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        SPRAT_UNROLL for (int v = 0; v < kRun; ++v) {
          totals[v] = add(totals[v], tap, Whole::load(x + taps[tap] + column + v * kLanes));
        }
      }
      SPRAT_UNROLL for (int v = 0; v < kRun; ++v)
          finish(Whole{}, totals[v], row, column + v * kLanes);
    }
    for_vectors(window.columns - column, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      Vector total = start;
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        total = add(total, tap, Whole::load(x + taps[tap] + column + i));
      }
      finish(lanes, total, row, column + i);
    });
  }
}

void slide(const PlaneWindow& given, float* y) {
  const PlaneWindow window = given;
  const auto finish = [&](auto lanes, Vector total, int64_t row, int64_t column) SPRAT_LAMBDA {
    if (window.row_factors != nullptr) {
      total *= splat(window.row_factors[row]) * lanes.load(window.column_factors + column);
    }
    lanes.store(total, y + row * window.columns + column);
  };
  if (window.weights != nullptr) {
    const auto add = [&](Vector sum, size_t tap, Vector x)
                         SPRAT_LAMBDA { return hn::MulAdd(splat(window.weights[tap]), x, sum); };
    return for_each_window(window, splat(window.bias), add, finish);
  }
  const auto keep_larger = [](Vector largest, size_t /*tap*/, Vector x) SPRAT_LAMBDA {
    return hn::IfThenElse(hn::IsNaN(x), x, at_least(largest, x));
  };
  for_each_window(window, splat(-std::numeric_limits<float>::infinity()), keep_larger, finish);
}

void deal(const float* x, int64_t count, float* first, float* second) {
  int64_t i = 0;
  for (; 2 * (i + kLanes) <= count; i += kLanes) {
    Vector even;
    Vector odd;
    hn::LoadInterleaved2(kTag, x + 2 * i, even, odd);
    Whole::store(even, first + i);
    Whole::store(odd, second + i);
  }
  for (i *= 2; i < count; ++i) (i % 2 == 0 ? first : second)[i / 2] = x[i];
}

}  // namespace

const PlaneKernels* plane_table() {
  static constexpr PlaneKernels kOwn{slide, deal};
  return &kOwn;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const PlaneKernels& plane_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, plane_table);
}

}  // namespace sprat::kernels
#endif
