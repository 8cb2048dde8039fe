// Finds activations that an exporter has spelt out.
#include <cmath>
#include <numbers>

#include "ops/fused.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {

void recognise_activations(Graph& graph) {
  const Pattern x = any(is_float32);
  const auto whole = [](double exponent) {
    return any([exponent](const Value& value) { return value.scalar() == exponent; });
  };

  rewrite(graph, op("Pow", x, whole(2)), [&](Match& m) { return m.emit("Mul", {m[x], m[x]}); });

  rewrite(graph, x * 0.5 * (1.0 + op("Erf", x / std::numbers::sqrt2)),
          [&](Match& m) { return m.emit("Gelu", {m[x]}); });

  const Pattern cubic = either(0.044715 * op("Pow", x, whole(3)), 0.044715 * x * x * x);
  rewrite(graph, x * 0.5 * (1.0 + op("Tanh", std::sqrt(2 / std::numbers::pi) * (x + cubic))),
          [&](Match& m) {
            return m.emit("Gelu", {m[x]}, {{"approximate", "tanh"}});
          });

  const Pattern slope = any([](const Value& value) { return value.scalar().has_value(); });
  rewrite(graph, x * op("Sigmoid", either(x, x * slope)), [&](Match& m) {
    const auto alpha = static_cast<float>(m[slope] != nullptr ? *m[slope]->scalar() : 1);
    return m.emit("Swish", {m[x]}, {{"alpha", alpha}});
  });

  const Pattern gate = op("HardSigmoid", x);
  rewrite(graph, x * gate, [&](Match& m) {
    const Activation hard = *ops::as_activation(m.node(gate));
    const bool is_standard = std::abs(hard.alpha * 6 - 1) < 1e-6 && hard.beta == 0.5;
    return is_standard ? m.emit("HardSwish", {m[x]}) : nullptr;
  });

  const Pattern relu6 = op("Clip", x + 3.0, 0.0, 6.0);
  rewrite(graph, either(x * relu6 / 6.0, x * (relu6 / 6.0)),
          [&](Match& m) { return m.emit("HardSwish", {m[x]}); });
}

}  // namespace sprat::passes
