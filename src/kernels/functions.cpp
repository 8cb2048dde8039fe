#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/functions.cpp"
#include "kernels/functions.h"

#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

#include <cfloat>
#include <cmath>

#include "kernels/beside.h"
#include "kernels/math-inl.h"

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

// x times a minimax ratio of polynomials in its square. From the bound on, it rounds to 1.
HWY_INLINE Vector error_function(Vector x) {
  constexpr float kBound = 3.92F;
  const Vector square = x * x;
  const Vector above = polynomial(square, 1.12837915F, 0.190783069F, 0.0527901823F, 0.00377957559F,
                                  0.000284807687F, 2.04197464e-06F);
  const Vector below = polynomial(square, 1.0F, 0.502409812F, 0.114257205F, 0.0149973704F,
                                  0.00116520425F, 3.80040668e-05F);
  const Vector magnitude = hn::Abs(x);
  const Vector ratio = at_most(magnitude * above / below, splat(1));
  return hn::CopySign(hn::IfThenElse(hn::Ge(magnitude, splat(kBound)), splat(1), ratio), x);
}

// For |x| up to 87.
HWY_INLINE Vector softplus(Vector x) {
  return hn::Max(x, zeros()) + hn::Log1p(kTag, exponential(hn::Neg(hn::Abs(x))));
}

float far_softplus(float x) { return x < 0 ? std::exp(x) : x; }
float far_mish(float x) { return x < 0 ? static_cast<float>(x * std::exp(double{x})) : x; }

HWY_INLINE Vector sign(Vector x) {
  return hn::IfThenElse(hn::Gt(hn::Abs(x), zeros()), hn::CopySign(splat(1), x), x);
}

void apply(Function function, const float* x, int64_t count, float* y) {
  const auto has_usual_power = [](Vector v) SPRAT_LAMBDA {
    return hn::Or(hn::Le(hn::Abs(v), splat(87)), hn::Lt(v, splat(kLeastExponent)));
  };
  const auto is_normal = [](Vector v) SPRAT_LAMBDA {
    return hn::And(hn::Ge(v, splat(FLT_MIN)), hn::Le(v, splat(FLT_MAX)));
  };
  const auto is_within = [](float bound) SPRAT_LAMBDA {
    return [bound](Vector v) SPRAT_LAMBDA { return hn::Le(hn::Abs(v), splat(bound)); };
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
      return map_where(is_within(39000), sinf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Sin(kTag, v); });
    case Function::kCos:
      return map_where(is_within(39000), cosf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Cos(kTag, v); });
    case Function::kAtan:
      return map_where(is_within(FLT_MAX), atanf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Atan(kTag, v); });
    case Function::kAsin:
      return map_where(is_within(1), asinf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Asin(kTag, v); });
    case Function::kAcos:
      return map_where(is_within(1), acosf, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return hn::Acos(kTag, v); });
    case Function::kSoftplus:
      return map_where(is_within(87), far_softplus, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return softplus(v); });
    case Function::kMish:
      return map_where(is_within(87), far_mish, x, count, y,
                       [](Vector v) SPRAT_LAMBDA { return v * tanh(softplus(v)); });
    case Function::kSoftsign:
      return map_row(x, count, y,
                     [](Vector v) SPRAT_LAMBDA { return v / (splat(1) + hn::Abs(v)); });
    case Function::kFloor:
      return map_row(x, count, y,
                     [](Vector v) SPRAT_LAMBDA { return hn::CopySign(hn::Floor(v), v); });
    case Function::kCeil:
      return map_row(x, count, y,
                     [](Vector v) SPRAT_LAMBDA { return hn::CopySign(hn::Ceil(v), v); });
    case Function::kRound:
      return map_row(x, count, y,
                     [](Vector v) SPRAT_LAMBDA { return hn::CopySign(hn::Round(v), v); });
    case Function::kSign:
      return map_row(x, count, y, [](Vector v) SPRAT_LAMBDA { return sign(v); });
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

void elu(const Elu& settings, const float* x, int64_t count, float* y) {
  map_row(x, count, y, [settings](Vector v) SPRAT_LAMBDA {
    const Vector exponent = clamp(v / splat(settings.width), splat(-40), zeros());
    const Vector below = splat(settings.alpha) * hn::Expm1(kTag, exponent);
    return splat(settings.gamma) * hn::IfThenElse(hn::Lt(v, zeros()), below, v);
  });
}

// Calls convert(x, y) for each vector, and on copies for the tail.
template <class From, class To, class Convert>
HWY_INLINE void convert_row(const From* x, int64_t count, To* y, const Convert& convert) {
  for (; count >= kLanes; count -= kLanes, x += kLanes, y += kLanes) convert(x, y);
  std::array<From, kLanes> from{};
  std::array<To, kLanes> to{};
  std::copy_n(x, count, from.data());
  convert(from.data(), to.data());
  std::copy_n(to.data(), count, y);
}

void to_int32(const float* x, int64_t count, int32_t* y) {
  convert_row(x, count, y, [](const float* from, int32_t* to) SPRAT_LAMBDA {
    const hn::ScalableTag<int32_t> integers;
    const Vector v = Whole::load(from);
    hn::StoreU(hn::ConvertTo(integers, hn::IfThenZeroElse(hn::IsNaN(v), v)), integers, to);
  });
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalfTag;

void to_halves(const float* x, int64_t count, uint16_t* y) {
  convert_row(x, count, y, [](const float* from, uint16_t* to) SPRAT_LAMBDA {
    const hn::RebindToUnsigned<decltype(kHalfTag)> bits;
    hn::StoreU(hn::BitCast(bits, hn::DemoteTo(kHalfTag, Whole::load(from))), bits, to);
  });
}

void from_halves(const uint16_t* x, int64_t count, float* y) {
  convert_row(x, count, y, [](const uint16_t* from, float* to) SPRAT_LAMBDA {
    const hn::RebindToUnsigned<decltype(kHalfTag)> bits;
    Whole::store(hn::PromoteTo(kTag, hn::BitCast(kHalfTag, hn::LoadU(bits, from))), to);
  });
}
#else
constexpr decltype(FunctionKernels::to_halves) to_halves = nullptr;      // NOLINT
constexpr decltype(FunctionKernels::from_halves) from_halves = nullptr;  // NOLINT
#endif

}  // namespace

const FunctionKernels* function_table() {
  static constexpr FunctionKernels kOwn{apply, elu, to_int32, to_halves, from_halves};
  return &kOwn;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const FunctionKernels& function_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, function_table);
}

}  // namespace sprat::kernels
#endif
