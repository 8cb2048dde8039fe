// Vector functions of one number. NaN gives NaN, and infinities give what the formula does.
// The polynomials are minimax fits.
#if defined(SPRAT_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_MATH_INL_H
#undef SPRAT_KERNELS_MATH_INL_H
#else
#define SPRAT_KERNELS_MATH_INL_H
#endif

#include <numbers>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

// Coefficients start with the constant one. They are taken in pairs, which halves the chain of
// dependent steps that Horner's rule would make.
HWY_INLINE Vector polynomial(Vector /*x*/, float constant) { return splat(constant); }

template <class... Higher>
HWY_INLINE Vector polynomial(Vector x, float constant, float linear, Higher... higher) {
  const Vector pair = hn::MulAdd(x, splat(linear), splat(constant));
  if constexpr (sizeof...(higher) == 0) {
    return pair;
  } else {
    return hn::MulAdd(polynomial(x, higher...), x * x, pair);
  }
}

// Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits; 127 is the exponent's
// bias, so a shift then makes that power of two.
inline constexpr float kRounder = 0x1.8p23F + 127;

HWY_INLINE Vector power_of_two(Vector rounded) {
  const hn::RebindToSigned<hn::ScalableTag<float>> integers;
  return hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(integers, rounded)));
}

// 2^x for x up to 128, within 3 ULP. The ends of the exponent's range give 0 and infinity.
HWY_INLINE Vector exp2(Vector x) {
  x = at_least(x, splat(-127));
  const Vector rounded = x + splat(kRounder);
  const Vector fraction = x - (rounded - splat(kRounder));
  return power_of_two(rounded) * polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F,
                                            0.0555073376F, 0.00967151657F, 0.00132647369F);
}

// e^x for x <= 0, within 3 + 1.5 |x| ULP: a rounding of the argument, which matters only where
// the result is negligible.
HWY_INLINE Vector exp_of_negative(Vector x) {
  return exp2(x * splat(std::numbers::log2e_v<float>));
}

// y * sigmoid(slope * x), within 5 ULP, and as exp_of_negative where slope * x is negative.
HWY_INLINE Vector gated(Vector y, Vector x, float slope) {
  const Vector exponent = x * splat(-slope * std::numbers::log2e_v<float>);
  return y / (splat(1) + exp2(at_most(exponent, splat(128))));
}

// Within 5 ULP. It goes through e^y - 1, so that small results keep their digits.
HWY_INLINE Vector tanh(Vector x) {
  const Vector y = at_least(hn::Abs(x) * splat(-2), splat(-40));
  const Vector rounded = hn::MulAdd(y, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Vector r = hn::NegMulAdd(rounded - splat(kRounder), splat(std::numbers::ln2_v<float>), y);
  const Vector series =
      polynomial(r, 0.49999994F, 0.166665211F, 0.041668389F, 0.00836871751F, 0.00138146093F);
  const Vector scale = power_of_two(rounded);
  const Vector expm1 = hn::MulAdd(hn::MulAdd(series, r * r, r), scale, scale - splat(1));
  return hn::CopySign(expm1 / (expm1 + splat(2)), x);
}

// To base 2. By 16 it has fallen far enough to give 0.
HWY_INLINE Vector log_of_normal_tail(Vector x) {
  return polynomial(at_most(hn::Abs(x), splat(16)), -1.0F, -1.15110491F, -0.459214366F,
                    -0.0524600886F, 0.00697173226F, -1.69049518e-05F, -0.000273450842F,
                    7.52471049e-05F, -1.08593546e-05F, 8.57316124e-07F, -2.906612e-08F);
}

// The standard normal distribution function, within 2e-7, and within 2e-5 of itself down to -6.
HWY_INLINE Vector normal_cdf(Vector x, Vector log_of_tail) {
  const Vector tail = exp2(log_of_tail);
  return hn::IfThenElse(hn::Lt(x, zeros()), tail, splat(1) - tail);
}

HWY_INLINE Vector normal_cdf(Vector x) { return normal_cdf(x, log_of_normal_tail(x)); }

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
