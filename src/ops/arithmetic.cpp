// Elementwise arithmetic on two or more numbers. Integers wrap round.
#include <numeric>

#include "ops/elementwise.h"

namespace sprat::ops {
namespace {

template <class Operation>
struct Wrapped {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(Operation{}(static_cast<Wrapping<T>>(a), static_cast<Wrapping<T>>(b)));
  }
};

// Whether an integer divisor is -1, by which the lowest integer cannot be divided.
template <class T>
bool is_minus_one(T divisor) {
  if (divisor == 0) fail(Fault::kInput, "an integer is divided by zero");
  return is_negative(divisor) && divisor == static_cast<T>(-1);
}

struct Quotient {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (is_minus_one(b)) return negated(a);
    }
    return static_cast<T>(a / b);
  }
};

// Has the sign of the dividend.
struct TruncatedRemainder {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return is_minus_one(b) ? T{0} : static_cast<T>(a % b);
    } else {
      return std::fmod(a, b);
    }
  }
};

// Has the sign of the divisor.
struct FlooredRemainder {
  template <class T>
  T operator()(T a, T b) const {
    const T rest = TruncatedRemainder{}(a, b);
    if (rest == 0) return is_negative(b) ? negated(T{0}) : T{0};
    return is_negative(rest) == is_negative(b) ? rest : static_cast<T>(rest + b);
  }
};

Step bind_mod(const Site& site) {
  return flag(site.attributes(), "fmod") ? bind_binary<NumberTypes, TruncatedRemainder>(site)
                                         : bind_binary<NumberTypes, FlooredRemainder>(site);
}

struct Power {
  template <class T, class Exponent>
  T operator()(T base, Exponent exponent) const {
    if constexpr (std::is_integral_v<T> && std::is_integral_v<Exponent>) {
      // By squaring, since a double cannot hold every int64.
      if (!is_negative(exponent)) {
        uint64_t result = 1;
        auto factor = static_cast<uint64_t>(base);
        for (; exponent != 0; exponent /= 2, factor *= factor) {
          if (exponent % 2 != 0) result *= factor;
        }
        return static_cast<T>(result);
      }
    }
    if constexpr (std::is_same_v<T, float> && std::is_same_v<Exponent, float>) {
      return std::pow(base, exponent);
    }
    return convert<T>(std::pow(static_cast<double>(base), static_cast<double>(exponent)));
  }
};

using BaseTypes = Types<float, double, int64_t, int32_t>;

void infer_pow(Node& node) {
  expect_type<BaseTypes>(*node.input(0));
  expect_type<NumberTypes>(*node.input(1));
  node.output()->set_type(node.input(0)->dtype, broadcast_inputs(node));
}

Step bind_pow(const Site& site) {
  const std::optional<double> power = site.node().input(1)->scalar();
  if (FloatTypes::contains(site.output_dtype()) && (power == 2.0 || power == 3.0)) {
    return power == 2.0 ? bind_unary<FloatTypes>(site, [](auto x) { return x * x; })
                        : bind_unary<FloatTypes>(site, [](auto x) { return x * x * x; });
  }
  return bind_rows(site, 2, BaseTypes::dispatch(site.input_dtype(0), [&]<class T>(T) {
                     return NumberTypes::dispatch(site.input_dtype(1),
                                                  []<class Exponent>(Exponent) {
                                                    return each_element<T, Exponent>(Power{});
                                                  });
                   }));
}

template <class Operation>
MaybeDim on_two_sizes(const Node& /*node*/, Operands x) {
  return Operation{}(x[0], x[1]);
}

Dim truncating_div(const Dim& a, const Dim& b) {
  return (a < 0) == (b < 0) ? floor_div(a, b) : ceil_div(a, b);
}

MaybeDim div_sizes(const Node& /*node*/, Operands x) { return truncating_div(x[0], x[1]); }

MaybeDim mod_sizes(const Node& node, Operands x) {
  const bool truncates = flag(node.attributes, "fmod");
  return x[0] - (truncates ? truncating_div(x[0], x[1]) : floor_div(x[0], x[1])) * x[1];
}

template <Dim (*kPick)(const Dim&, const Dim&)>
MaybeDim pick_size(const Node& /*node*/, Operands x) {
  return std::accumulate(x.begin() + 1, x.end(), x[0], kPick);
}

constexpr Arity kOneOrMore{1, Arity::kAny};

constexpr std::array kOperators{
    binary<NumberTypes>("Add", Wrapped<std::plus<>>{}, on_two_sizes<std::plus<>>),
    binary<NumberTypes>("Sub", Wrapped<std::minus<>>{}, on_two_sizes<std::minus<>>),
    binary<NumberTypes>("Mul", Wrapped<std::multiplies<>>{}, on_two_sizes<std::multiplies<>>),
    binary<NumberTypes>("Div", Quotient{}, div_sizes),
    binary<FloatTypes>("Sum", Wrapped<std::plus<>>{}, nullptr, kOneOrMore),
    binary<NumberTypes>(
        "Min", [](auto a, auto b) { return smaller(a, b); }, pick_size<min>, kOneOrMore),
    binary<NumberTypes>(
        "Max", [](auto a, auto b) { return larger(a, b); }, pick_size<max>, kOneOrMore),
    Operator{.name = "Mod",
             .inputs = {2, 2},
             .attributes = "fmod",
             .flow = Flow::kElementwise,
             .infer = infer_broadcast<NumberTypes>,
             .bind = bind_mod,
             .on_sizes = mod_sizes},
    Operator{.name = "Pow",
             .inputs = {2, 2},
             .flow = Flow::kElementwise,
             .infer = infer_pow,
             .bind = bind_pow},
};

}  // namespace

std::span<const Operator> arithmetic_operators() { return kOperators; }

}  // namespace sprat::ops
