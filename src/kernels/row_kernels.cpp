#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_kernels.cpp"
#include "kernels/row_kernels.h"

#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include <cfloat>
#include <cmath>

#include "kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class Formula>
HWY_INLINE void map_row(const float* x, int64_t count, float* y, const Formula& formula) {
  for_vectors(count, [&](auto lanes, int64_t i)
                         SPRAT_LAMBDA { lanes.store(formula(lanes.load(x + i)), y + i); });
}

// A formula that holds only for some arguments. Each other one, and each NaN, goes to the standard
// library on its own, so that no result depends on its neighbours.
template <class Test, class Formula>
HWY_INLINE void map_where(const Test& holds, float (*exact)(float), const float* x, int64_t count,
                          float* y, const Formula& formula) {
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector v = lanes.keep(lanes.load(x + i), splat(1));
    lanes.store(formula(hn::IfThenElse(holds(v), v, splat(1))), y + i);
    if (hn::AllTrue(kTag, holds(v))) return;
    for (int64_t k = i; k < std::min(count, i + kLanes); ++k) {
      if (hn::AllFalse(kTag, holds(splat(x[k])))) y[k] = exact(x[k]);
    }
  });
}

// Below this, e^x rounds to 0.
constexpr float kLeastExponent = -104;

// For a result that is normal or 0. The logarithm of 2 is in two parts, of which the first has so
// few digits that its multiples are exact.
HWY_INLINE Vector exponential(Vector x) {
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Vector n = rounded - splat(kRounder);
  const Vector r =
      hn::NegMulAdd(n, splat(-2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  const Vector power = polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665211F, 0.041668389F,
                                  0.00836871751F, 0.00138146093F);
  return hn::IfThenZeroElse(hn::Lt(x, splat(kLeastExponent)), power * power_of_two(rounded));
}

// Near 0 by its Taylor series, so that small results keep their digits.
HWY_INLINE Vector error_function(Vector x) {
  const Vector series = polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216,
                                   -1.0F / 1320, 1.0F / 9360, -1.0F / 75600);
  const Vector tail = normal_cdf(hn::Abs(x) * splat(-std::numbers::sqrt2_v<float>));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.75F)),
                        x * splat(2 * std::numbers::inv_sqrtpi_v<float>) * series,
                        hn::CopySign(hn::NegMulAdd(tail, splat(2), splat(1)), x));
}

void apply(Function function, const float* x, int64_t count, float* y) {
  const auto is_small_angle = [](Vector v)
                                  SPRAT_LAMBDA { return hn::Le(hn::Abs(v), splat(39000)); };
  const auto has_usual_power = [](Vector v) SPRAT_LAMBDA {
    return hn::Or(hn::Le(hn::Abs(v), splat(87)), hn::Lt(v, splat(kLeastExponent)));
  };
  const auto is_normal = [](Vector v) SPRAT_LAMBDA {
    return hn::And(hn::Ge(v, splat(FLT_MIN)), hn::Le(v, splat(FLT_MAX)));
  };
  switch (function) {
    case Function::kExp:
      return map_where(has_usual_power, expf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return exponential(v); });
    case Function::kLog:
      return map_where(is_normal, logf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Log(kTag, v); });
    case Function::kErf:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return error_function(v); });
    case Function::kSin:
      return map_where(is_small_angle, sinf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Sin(kTag, v); });
    case Function::kCos:
      return map_where(is_small_angle, cosf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Cos(kTag, v); });
    case Function::kSqrt:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return hn::Sqrt(v); });
    case Function::kReciprocal:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return splat(1) / v; });
    case Function::kAbs:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return hn::Abs(v); });
    case Function::kNeg:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return hn::Neg(v); });
  }
}

// The sum of x, or of the squares of x - centre. It is taken in double, so that one large element
// neither swallows the others nor overflows.
template <bool kSquares>
double sum_about(const float* x, int64_t count, double centre) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  constexpr int64_t kWide = hn::MaxLanes(wide);
  std::array sums{hn::Zero(wide), hn::Zero(wide), hn::Zero(wide), hn::Zero(wide)};
  int64_t i = 0;
  for (; i + 4 * kWide <= count; i += 4 * kWide) {
    SPRAT_UNROLL for (int k = 0; k < 4; ++k) {
      const auto v = hn::PromoteTo(wide, hn::LoadU(narrow, x + i + k * kWide));
      const auto centred = v - hn::Set(wide, centre);
      sums[k] += kSquares ? centred * centred : v;
    }
  }
  double total = hn::GetLane(hn::SumOfLanes(wide, (sums[0] + sums[1]) + (sums[2] + sums[3])));
  for (; i < count; ++i) total += kSquares ? (x[i] - centre) * (x[i] - centre) : x[i];
  return total;
}

double sum(const float* x, int64_t count) { return sum_about<false>(x, count, 0); }

float extreme(const float* x, int64_t count, float sign) {
  auto has_nan = hn::FirstN(kTag, 0);
  const Vector largest = largest_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector v = lanes.load(x + i);
    has_nan = hn::Or(has_nan, hn::IsNaN(v));
    return v * splat(sign);
  });
  return hn::AllFalse(kTag, has_nan) ? hn::GetLane(largest) * sign
                                     : std::numeric_limits<float>::quiet_NaN();
}

void extremes(const Matrix& x, float sign, float* y) {
  std::copy_n(x.data, x.columns, y);
  for (int64_t row = 1; row < x.rows; ++row) {
    const float* next = x.data + row * x.row_stride;
    for_vectors(x.columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector held = lanes.load(y + i);
      const Vector v = lanes.load(next + i);
      const auto wins = hn::Or(hn::Gt(v * splat(sign), held * splat(sign)), hn::IsNaN(v));
      lanes.store(hn::IfThenElse(wins, v, held), y + i);
    });
  }
}

Moments moments(const float* x, int64_t count) {
  const double mean = sum(x, count) / static_cast<double>(count);
  return {mean, sum_about<true>(x, count, mean) / static_cast<double>(count)};
}

// The mean is taken away in two parts, which together hold more digits than one float.
void standardise(const float* x, int64_t count, double mean, float scale, float bias, float* y) {
  const Vector origin = splat(static_cast<float>(mean));
  const Vector offset = splat(static_cast<float>(mean - static_cast<float>(mean)));
  map_row(x, count, y, [&](Vector v) SPRAT_LAMBDA {
    return hn::MulAdd(v - origin - offset, splat(scale), splat(bias));
  });
}

}  // namespace

// Null unless `kernels` are this target's.
const RowKernels* row_kernels_beside(const Kernels& kernels) {
  static constexpr RowKernels kOwn{apply, sum, extreme, extremes, moments, standardise};
  return kernels.multiply == multiply ? &kOwn : nullptr;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const RowKernels& row_kernels(const Kernels& kernels) {
  using Find = const RowKernels* (*)(const Kernels&);
  // Slowest first, so that no code for a target that this CPU lacks is reached.
  for (const Find find : std::initializer_list<Find>{
           HWY_CHOOSE_FALLBACK(row_kernels_beside), HWY_CHOOSE_NEON(row_kernels_beside),
           HWY_CHOOSE_SSE4(row_kernels_beside), HWY_CHOOSE_AVX2(row_kernels_beside),
           HWY_CHOOSE_AVX3(row_kernels_beside)}) {
    if (const RowKernels* found = find != nullptr ? find(kernels) : nullptr) return *found;
  }
  fail(Fault::kInternal, "there are no row kernels for {}", kernels.name);
}

}  // namespace sprat::kernels
#endif
