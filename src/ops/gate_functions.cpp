#include <algorithm>
#include <cctype>

#include "ops/numbers.h"
#include "ops/recurrence.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

using Kind = Activation::Kind;

struct Named {
  std::string_view name;
  size_t parameters;  // It takes an alpha if at least 1, and a beta if 2.
  GateFunction function;
};

// The defaults are those of the operators with these names.
const std::array<Named, 11> kFunctions{{
    {"relu",
     0,
     {[](double x, double, double) { return larger(x, 0.0); }, 0, 0,
      Activation{Kind::kClamp, 0, kHighest<float>}}},
    {"tanh",
     0,
     {[](double x, double, double) { return std::tanh(x); }, 0, 0, Activation{Kind::kTanh}}},
    {"sigmoid",
     0,
     {[](double x, double, double) { return 1 / (1 + std::exp(-x)); }, 0, 0,
      Activation{Kind::kSigmoid}}},
    {"affine", 2, {[](double x, double a, double b) { return a * x + b; }, 1, 0, {}}},
    {"leakyrelu", 1, {[](double x, double a, double) { return x < 0 ? a * x : x; }, 0.01, 0, {}}},
    {"thresholdedrelu", 1, {[](double x, double a, double) { return x <= a ? 0 : x; }, 1, 0, {}}},
    {"scaledtanh",
     2,
     {[](double x, double a, double b) { return a * std::tanh(b * x); }, 1, 1, {}}},
    {"hardsigmoid",
     2,
     {[](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 0.2, 0.5, {}}},
    {"elu",
     1,
     {[](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1, 0, {}}},
    {"softsign", 0, {[](double x, double, double) { return x / (1 + std::abs(x)); }, 0, 0, {}}},
    {"softplus",
     0,
     {[](double x, double, double) { return larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); },
      0,
      0,
      {}}},
}};

const Named& find_function(std::string_view name) {
  const auto is_same = [](char a, char b) { return std::tolower(a & 0xFF) == b; };
  for (const Named& named : kFunctions) {
    if (std::equal(name.begin(), name.end(), named.name.begin(), named.name.end(), is_same)) {
      return named;
    }
  }
  fail(Fault::kModel, "activation \"{}\" is not supported", name);
}

}  // namespace

Direction direction_of(const Attributes& attributes) {
  return choice<Direction>(attributes, "direction", {"forward", "reverse", "bidirectional"});
}

std::vector<GateFunction> gate_functions(const Attributes& attributes, int64_t gates,
                                         int64_t directions) {
  using Names = std::vector<std::string>;
  Names usual = gates == 1   ? Names{"Tanh"}
                : gates == 3 ? Names{"Sigmoid", "Tanh"}
                             : Names{"Sigmoid", "Tanh", "Tanh"};
  const size_t each = usual.size();
  const size_t count = each * directions;
  for (size_t i = 0; i < each; ++i) usual.push_back(usual[i]);
  // A list for two directions is accepted for one, since that is RNN's default.
  const Names names = attributes.get<Names>("activations", usual);
  if (names.size() != count && names.size() != usual.size()) {
    fail(Fault::kModel, "there are {} activations, but it needs {}", names.size(), count);
  }
  const auto alphas = attributes.get<std::vector<float>>("activation_alpha", {});
  const auto betas = attributes.get<std::vector<float>>("activation_beta", {});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateFunction> functions;
  for (size_t i = 0; i < count; ++i) {
    const Named& named = find_function(names[i]);
    GateFunction& function = functions.emplace_back(named.function);
    if (named.parameters > 0 && alpha != alphas.end()) function.alpha = *alpha++;
    if (named.parameters > 1 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

}  // namespace sprat::ops
