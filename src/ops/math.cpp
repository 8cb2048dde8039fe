// Mathematical functions of one number.
#include "ops/elementwise.h"

namespace sprat::ops {
namespace {

struct Sign {
  template <class T>
  T operator()(T x) const {
    if (x > 0) return 1;
    return is_negative(x) ? static_cast<T>(-1) : x;
  }
};

MaybeDim neg_size(const Node& /*node*/, Operands x) { return 0 - x[0]; }
MaybeDim abs_size(const Node& /*node*/, Operands x) { return max(x[0], 0 - x[0]); }

constexpr std::array kOperators{
    unary<NumberTypes>(
        "Neg", [](auto x) { return negated(x); }, neg_size),
    unary<NumberTypes>(
        "Abs", [](auto x) { return magnitude(x); }, abs_size),
    unary<NumberTypes>("Sign", Sign{}),
    unary<FloatTypes>("Floor", [](auto x) { return std::floor(x); }),
    unary<FloatTypes>("Ceil", [](auto x) { return std::ceil(x); }),
    // Steps run in the mode that rounds halves to even.
    unary<FloatTypes>("Round", [](auto x) { return std::nearbyint(x); }),
    unary<FloatTypes>("Sqrt", [](auto x) { return std::sqrt(x); }),
    unary<FloatTypes>("Reciprocal", [](auto x) { return 1 / x; }),
    unary<FloatTypes>("Exp", [](auto x) { return std::exp(x); }),
    unary<FloatTypes>("Log", [](auto x) { return std::log(x); }),
    unary<FloatTypes>("Erf", [](auto x) { return std::erf(x); }),
    unary<FloatTypes>("Sin", [](auto x) { return std::sin(x); }),
    unary<FloatTypes>("Cos", [](auto x) { return std::cos(x); }),
    unary<FloatTypes>("Tan", [](auto x) { return std::tan(x); }),
    unary<FloatTypes>("Asin", [](auto x) { return std::asin(x); }),
    unary<FloatTypes>("Acos", [](auto x) { return std::acos(x); }),
    unary<FloatTypes>("Atan", [](auto x) { return std::atan(x); }),
    unary<FloatTypes>("Sinh", [](auto x) { return std::sinh(x); }),
    unary<FloatTypes>("Cosh", [](auto x) { return std::cosh(x); }),
    unary<FloatTypes>("Tanh", [](auto x) { return std::tanh(x); }),
    unary<FloatTypes>("Asinh", [](auto x) { return std::asinh(x); }),
    unary<FloatTypes>("Acosh", [](auto x) { return std::acosh(x); }),
    unary<FloatTypes>("Atanh", [](auto x) { return std::atanh(x); }),
    unary<FloatTypes>("Expm1", [](auto x) { return std::expm1(x); }),
    unary<FloatTypes>("Log1p", [](auto x) { return std::log1p(x); }),
};

}  // namespace

std::span<const Operator> math_operators() { return kOperators; }

}  // namespace sprat::ops
