// Reductions along a row, and the core of softmax.
#if defined(SPRAT_KERNELS_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_ROWS_INL_H
#undef SPRAT_KERNELS_ROWS_INL_H
#else
#define SPRAT_KERNELS_ROWS_INL_H
#endif

#include <limits>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

// The sum of term(lanes, index) over a row. Blocks are added in double, so that a long row is as
// accurate as a short one.
template <class Term>
HWY_INLINE double sum_along(int64_t count, const Term& term) {
  constexpr int64_t kBlock = 128 * kLanes;
  double total = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    // Two sums take turns, since an addition's latency would otherwise set the pace.
    Vector sum = zeros();
    Vector other = zeros();
    for_vectors(std::min(kBlock, count - first), [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector next = other + lanes.keep(term(lanes, first + i), zeros());
      other = sum;
      sum = next;
    });
    total += sum_of(sum + other);
  }
  return total;
}

// A NaN may or may not be the result.
template <class Term>
HWY_INLINE Vector largest_along(int64_t count, const Term& term) {
  Vector largest = splat(-std::numeric_limits<float>::infinity());
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    largest = hn::Max(largest, lanes.keep(term(lanes, i), largest));
  });
  return hn::MaxOfLanes(kTag, largest);
}

// Stores e^(x - largest), and returns 1 over its sum. A NaN in x makes that NaN. y may be x.
HWY_INLINE float exponentiate(const float* x, int64_t count, Vector largest, float* y) {
  return 1 / static_cast<float>(sum_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
           const Vector power = exp_of_negative(lanes.load(x + i) - largest);
           lanes.store(power, y + i);
           return power;
         }));
}

HWY_INLINE void scale_row(float* row, int64_t count, float factor) {
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(lanes.load(row + i) * splat(factor), row + i);
  });
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
