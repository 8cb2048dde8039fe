#include <numbers>

#include "ops/attribute_checks.h"
#include "ops/elementwise.h"

namespace sprat::ops {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double unit_clamp(double x) { return smaller(larger(x, 0.0), 1.0); }
double hard_swish(double x) { return x * unit_clamp(x / 6 + 0.5); }
double softplus(double x) { return larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double softsign(double x) { return x / (1 + std::abs(x)); }
double mish(double x) { return x * std::tanh(softplus(x)); }

// erfc keeps the digits that 1 + erf loses for a negative x.
double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }

double gelu_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

// Computes in double and rounds once.
template <class Function>
Step bind_rounded(const Site& site, Function function) {
  return bind_unary<FloatTypes>(site,
                                [function]<class T>(T x) { return static_cast<T>(function(x)); });
}

template <double (*kFunction)(double)>
Step bind_fixed(const Site& site) {
  return bind_rounded(site, [](double x) { return kFunction(x); });
}

Step bind_leaky_relu(const Site& site) {
  const double alpha = site.attributes().get<float>("alpha", 0.01F);
  return bind_rounded(site, [=](double x) { return x < 0 ? alpha * x : x; });
}

Step bind_hard_sigmoid(const Site& site) {
  const double alpha = site.attributes().get<float>("alpha", 0.2F);
  const double beta = site.attributes().get<float>("beta", 0.5F);
  return bind_rounded(site, [=](double x) { return unit_clamp(alpha * x + beta); });
}

Step bind_swish(const Site& site) {
  const double alpha = site.attributes().get<float>("alpha", 1);
  return bind_rounded(site, [=](double x) { return x * sigmoid(alpha * x); });
}

// Leaves all of "alpha", "gamma" and "width" on the node.
void infer_elu(Node& node) {
  same_as_input<FloatTypes>(node);
  Attributes& attributes = node.attributes;
  const bool is_scaled = node.is("Selu");
  const float alpha = attributes.get<float>("alpha", is_scaled ? 1.67326319F : 1);
  attributes.set("alpha", alpha);
  attributes.set("gamma", attributes.get<float>("gamma", is_scaled ? 1.05070102F : 1));
  attributes.set("width", node.is("Celu") ? alpha : 1.0F);
}

Step bind_elu(const Site& site) {
  const double alpha = site.attributes().get<float>("alpha");
  const double gamma = site.attributes().get<float>("gamma");
  const double width = site.attributes().get<float>("width");
  return bind_rounded(
      site, [=](double x) { return gamma * (x < 0 ? alpha * std::expm1(x / width) : x); });
}

Step bind_thresholded_relu(const Site& site) {
  const float alpha = site.attributes().get<float>("alpha", 1);
  return bind_unary<FloatTypes>(site, [=]<class T>(T x) { return x <= alpha ? 0 : x; });
}

Step bind_shrink(const Site& site) {
  const double bias = site.attributes().get<float>("bias", 0);
  const double limit = site.attributes().get<float>("lambd", 0.5F);
  return bind_unary<NumberTypes>(site, [=]<class T>(T element) {
    const auto x = static_cast<double>(element);
    return convert<T>(x < -limit ? x + bias : x <= limit ? 0 : x - bias);
  });
}

bool is_tanh_gelu(const Attributes& attributes) {
  return choice<bool>(attributes, "approximate", {"none", "tanh"});
}

Step bind_gelu(const Site& site) {
  return is_tanh_gelu(site.attributes()) ? bind_fixed<gelu_tanh>(site) : bind_fixed<gelu>(site);
}

struct PRelu {
  template <class T>
  T operator()(T x, T slope) const {
    return is_negative(x) ? static_cast<T>(static_cast<Wrapping<T>>(x) * slope) : x;
  }
};

void infer_prelu(Node& node) {
  same_as_input<WideTypes>(node);
  expect_same_type(*node.input(0), node.input(1));
  expect_broadcasts_to(node.input(1), node.input(0)->shape);
}

void infer_clip(Node& node) {
  same_as_input<NumberTypes>(node);
  expect_scalar_for(*node.input(0), node.input(1));
  expect_scalar_for(*node.input(0), node.input(2));
}

template <class T>
struct Clip {
  DType low_dtype;
  DType high_dtype;

  void operator()(const Row& row) const {
    const T low = scalar_as(row.inputs[1], low_dtype, kLowest<T>);
    const T high = scalar_as(row.inputs[2], high_dtype, kHighest<T>);
    const T* x = static_cast<const T*>(row.inputs[0]);
    T* y = static_cast<T*>(row.output);
    for (int64_t i = 0; i < row.length; ++i) y[i] = smaller(larger(x[i], low), high);
  }
};

Step bind_clip(const Site& site) {
  return NumberTypes::dispatch(site.input_dtype(0), [&]<class T>(T) {
    return bind_rows(site, 3, Clip<T>{dtype_if_present(site, 1), dtype_if_present(site, 2)});
  });
}

constexpr Operator activation(std::string_view name, decltype(Operator::bind) bind,
                              std::string_view attributes = {},
                              decltype(Operator::infer) infer = same_as_input<FloatTypes>) {
  return {.name = name,
          .attributes = attributes,
          .flow = Flow::kElementwise,
          .infer = infer,
          .bind = bind};
}

constexpr std::array kOperators{
    unary<NumberTypes>("Relu", []<class T>(T x) { return larger(x, T{0}); }),
    activation("Sigmoid", bind_fixed<sigmoid>),
    activation("HardSwish", bind_fixed<hard_swish>),
    activation("Softplus", bind_fixed<softplus>),
    activation("Softsign", bind_fixed<softsign>),
    activation("Mish", bind_fixed<mish>),
    activation("Elu", bind_elu, "alpha", infer_elu),
    activation("Celu", bind_elu, "alpha", infer_elu),
    activation("Selu", bind_elu, "alpha gamma", infer_elu),
    activation("ThresholdedRelu", bind_thresholded_relu, "alpha"),
    activation("Shrink", bind_shrink, "bias lambd", same_as_input<NumberTypes>),
    activation("LeakyRelu", bind_leaky_relu, "alpha"),
    activation("HardSigmoid", bind_hard_sigmoid, "alpha beta"),
    activation("Swish", bind_swish, "alpha"),
    checked(by_reading<is_tanh_gelu>, activation("Gelu", bind_gelu, "approximate")),
    Operator{.name = "PRelu",
             .inputs = {2, 2},
             .flow = Flow::kElementwise,
             .infer = infer_prelu,
             .bind = bind_binary<WideTypes, PRelu>},
    Operator{.name = "Clip",
             .inputs = {1, 3},
             .flow = Flow::kElementwise,
             .infer = infer_clip,
             .bind = bind_clip},
};

}  // namespace

std::span<const Operator> activation_operators() { return kOperators; }

}  // namespace sprat::ops
