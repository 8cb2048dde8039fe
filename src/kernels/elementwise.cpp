// Activations and arithmetic.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class Function>
HWY_NOINLINE void map(const Matrix x, float* y, const Function function) {
  const float* from = x.data;
  for (int64_t row = 0; row < x.rows; ++row, from += x.row_stride, y += x.row_stride) {
    for_vectors(x.columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      lanes.store(function(lanes.load(from + i)), y + i);
    });
  }
}

// second(x, first(x)), in two loops. As one, a long formula's constants would not fit in the
// registers, nor its chain of steps in the core's window.
template <class First, class Second>
HWY_NOINLINE void map_in_two(const Matrix x, float* y, const First first, const Second second) {
  constexpr int64_t kChunk = 1024;
  std::array<float, kChunk> between;
  const float* from = x.data;
  for (int64_t row = 0; row < x.rows; ++row, from += x.row_stride, y += x.row_stride) {
    for (int64_t start = 0; start < x.columns; start += kChunk) {
      const int64_t count = std::min(kChunk, x.columns - start);
      for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
        Whole::store(first(lanes.load(from + start + i)), &between[i]);
      });
      for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
        lanes.store(second(lanes.load(from + start + i), Whole::load(&between[i])), y + start + i);
      });
    }
  }
}

HWY_INLINE Vector hard_sigmoid(Vector x, float slope, float offset) {
  return clamp(hn::MulAdd(x, splat(slope), splat(offset)), zeros(), splat(1));
}

template <class Function>
HWY_INLINE void zip(RowOperand a, RowOperand b, int64_t count, float* y, const Function& function) {
  const Vector first_a = splat(*a.data);
  const Vector first_b = splat(*b.data);
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(function(a.step != 0 ? lanes.load(a.data + i) : first_a,
                         b.step != 0 ? lanes.load(b.data + i) : first_b),
                y + i);
  });
}

}  // namespace

void activate(const Activation& activation, const Matrix& x, float* y) {
  using Kind = Activation::Kind;
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  switch (activation.kind) {
    case Kind::kNone: return map(x, y, [](Vector v) SPRAT_LAMBDA { return v; });
    case Kind::kClamp:
      return map(x, y, [=](Vector v) SPRAT_LAMBDA { return clamp(v, splat(alpha), splat(beta)); });
    case Kind::kLeakyRelu:
      return map(x, y, [=](Vector v) SPRAT_LAMBDA {
        return hn::IfThenElse(hn::Lt(v, zeros()), v * splat(alpha), v);
      });
    case Kind::kSigmoid:
      return map(x, y, [](Vector v) SPRAT_LAMBDA { return gated(splat(1), v, 1); });
    case Kind::kTanh: return map(x, y, [](Vector v) SPRAT_LAMBDA { return tanh(v); });
    case Kind::kHardSigmoid:
      return map(x, y, [=](Vector v) SPRAT_LAMBDA { return hard_sigmoid(v, alpha, beta); });
    case Kind::kHardSwish:
      return map(x, y, [](Vector v) SPRAT_LAMBDA { return v * hard_sigmoid(v, 1.0F / 6, 0.5F); });
    case Kind::kSwish: return map(x, y, [=](Vector v) SPRAT_LAMBDA { return gated(v, v, alpha); });
    case Kind::kGelu:
      return map_in_two(
          x, y, [](Vector v) SPRAT_LAMBDA { return log_of_normal_tail(v); },
          [](Vector v, Vector tail) SPRAT_LAMBDA { return v * normal_cdf(v, tail); });
    case Kind::kGeluTanh:
      // (1 + tanh(u)) / 2 is sigmoid(2 u), and the factor is 2 sqrt(2 / pi).
      return map(x, y, [](Vector v) SPRAT_LAMBDA {
        return gated(v, v * polynomial(v * v, 1.0F, 0.044715F), 1.59576912F);
      });
  }
}

void combine(Arithmetic arithmetic, RowOperand a, RowOperand b, int64_t count, float* y) {
  switch (arithmetic) {
    case Arithmetic::kAdd:
      return zip(a, b, count, y, [](Vector p, Vector q) SPRAT_LAMBDA { return p + q; });
    case Arithmetic::kSubtract:
      return zip(a, b, count, y, [](Vector p, Vector q) SPRAT_LAMBDA { return p - q; });
    case Arithmetic::kMultiply:
      return zip(a, b, count, y, [](Vector p, Vector q) SPRAT_LAMBDA { return p * q; });
    case Arithmetic::kDivide:
      return zip(a, b, count, y, [](Vector p, Vector q) SPRAT_LAMBDA { return p / q; });
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
