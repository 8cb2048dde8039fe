// Winograd's transforms along one axis: of a filter's three taps, of a tile's inputs, and back.
#if defined(SPRAT_KERNELS_WINOGRAD_FORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_WINOGRAD_FORMS_INL_H
#undef SPRAT_KERNELS_WINOGRAD_FORMS_INL_H
#else
#define SPRAT_KERNELS_WINOGRAD_FORMS_INL_H
#endif

#include <numbers>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

// F(2, 3), on the points 0, 1, -1 and infinity.
struct Two {
  static constexpr int kSize = 2;
  static constexpr int kPoints = 4;

  static HWY_INLINE void weights(const Vector* g, Vector* u) {
    const Vector ends = g[0] + g[2];
    u[0] = g[0];
    u[1] = (ends + g[1]) * splat(0.5F);
    u[2] = (ends - g[1]) * splat(0.5F);
    u[3] = g[2];
  }

  static HWY_INLINE void input(const Vector* d, Vector* v) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  static HWY_INLINE void output(const Vector* m, Vector* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// F(4, 3), on 0, a, -a, b, -b and infinity, where a is 1 / sqrt(2) and b is sqrt(2). The
// textbook's 1 and 2 give several times the rounding error.
struct Four {
  static constexpr int kSize = 4;
  static constexpr int kPoints = 6;
  static constexpr float kB = std::numbers::sqrt2_v<float>;
  static constexpr float kA = kB / 2;

  // The filter's polynomial at each point, over the product of its distances to the others.
  static HWY_INLINE void weights(const Vector* g, Vector* u) {
    const Vector even_a = hn::MulAdd(g[2], splat(0.5F), g[0]);
    const Vector even_b = hn::MulAdd(g[2], splat(2), g[0]);
    u[0] = g[0];
    u[1] = hn::MulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[2] = hn::NegMulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[3] = hn::MulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[4] = hn::NegMulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[5] = g[2];
  }

  // Each row holds the coefficients of the polynomial that is zero at all the other points.
  static HWY_INLINE void input(const Vector* d, Vector* v) {
    const Vector even_a = hn::NegMulAdd(d[2], splat(2), d[4]);
    const Vector odd_a = hn::NegMulAdd(d[1], splat(2), d[3]);
    const Vector even_b = hn::NegMulAdd(d[2], splat(0.5F), d[4]);
    const Vector odd_b = hn::NegMulAdd(d[1], splat(0.5F), d[3]);
    v[0] = hn::NegMulAdd(d[2], splat(2.5F), d[0] + d[4]);
    v[1] = hn::MulAdd(odd_a, splat(kA), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
    v[3] = hn::MulAdd(odd_b, splat(kB), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
    v[5] = hn::NegMulAdd(d[3], splat(2.5F), d[1] + d[5]);
  }

  // Row i holds the points' i-th powers.
  static HWY_INLINE void output(const Vector* m, Vector* y) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = hn::MulAdd(odd_b, splat(kB), odd_a * splat(kA));
    y[2] = hn::MulAdd(even_b, splat(2), even_a * splat(0.5F));
    y[3] = hn::MulAdd(odd_b, splat(2 * kB), hn::MulAdd(odd_a, splat(kA / 2), m[5]));
  }
};

// Four outputs at a stride of 2. The even inputs meet the outer taps, which is Four with a last tap
// of zero and so no point at infinity. The odd inputs meet the middle tap, each for one output.
struct FourByTwos {
  static constexpr int kSize = 4;
  static constexpr int kPoints = 9;

  static HWY_INLINE void weights(const Vector* g, Vector* u) {
    const Vector outer[] = {g[0], g[2], zeros()};
    Four::weights(outer, u);
    u[5] = g[1];
  }

  static HWY_INLINE void input(const Vector* d, Vector* v) {
    const Vector even[] = {d[0], d[2], d[4], d[6], d[8], zeros()};
    Four::input(even, v);
    SPRAT_UNROLL for (int i = 0; i < kSize; ++i) v[5 + i] = d[2 * i + 1];
  }

  static HWY_INLINE void output(const Vector* m, Vector* y) {
    const Vector even[] = {m[0], m[1], m[2], m[3], m[4], m[8]};
    Four::output(even, y);
    SPRAT_UNROLL for (int i = 0; i < 3; ++i) y[i] += m[5 + i];
  }
};

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
