// Finds normalisations spelt out, as LayerNormalization is in every file from before opset 17.
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

bool reduces_last_axis(const Node& node) {
  const auto last = static_cast<int64_t>(node.input(0)->rank()) - 1;
  return node.attributes.get<Ints>("reduced_axes") == Ints{last} &&
         node.attributes.get<int64_t>("keepdims") != 0;
}

// `constant` as a vector along x's last axis, if that is how it broadcasts.
Value* along_last_axis(Match& match, Value* constant, const Value& x) {
  const Dim& width = x.shape.back();
  const bool fits = constant->rank() > 0 && constant->rank() <= x.rank() &&
                    constant->shape.back() == width && product(constant->shape) == width;
  return fits ? view(match, constant, {constant->shape.back()}) : nullptr;
}

}  // namespace

void recognise_layer_norms(Graph& graph) {
  const Pattern x = any(is_float32);
  const Pattern epsilon = any([](const Value& value) { return value.scalar().has_value(); });
  const Pattern scale = any(is_weight);
  const Pattern mean = op("ReduceMean", x);
  const Pattern centred = x - mean;
  const Pattern variance = op("ReduceMean", centred * centred);
  rewrite(graph, centred / op("Sqrt", variance + epsilon) * scale, [&](Match& m) -> Value* {
    if (!reduces_last_axis(m.node(mean)) || !reduces_last_axis(m.node(variance))) return nullptr;
    Value* factors = along_last_axis(m, m[scale], *m[x]);
    if (factors == nullptr) return nullptr;
    return m.emit("LayerNormalization", {m[x], factors},
                  {{"axis", int64_t{-1}}, {"epsilon", static_cast<float>(*m[epsilon]->scalar())}});
  });

  const Pattern bias = any(is_weight);
  const Pattern norm = op("LayerNormalization", x, scale);
  rewrite(graph, norm + bias, [&](Match& m) -> Value* {
    const Node& node = m.node(norm);
    Value* terms = node.input(2) == nullptr ? along_last_axis(m, m[bias], *m[x]) : nullptr;
    if (terms == nullptr) return nullptr;
    return m.emit("LayerNormalization", {m[x], m[scale], terms}, node.attributes);
  });
}

// As RMSNormalization is defined, and as exporters spell it.
void recognise_rms_norms(Graph& graph) {
  const Pattern x = any([](const Value& value) { return is_float32(value) && value.rank() > 0; });
  const Pattern epsilon = any([](const Value& value) { return value.scalar().has_value(); });
  const Pattern scale =
      any([](const Value& value) { return is_float32(value) && value.rank() == 1; });
  const Pattern mean = op("ReduceMean", x * x);
  const Pattern root = op("Sqrt", mean + epsilon);
  const auto join = [&](Match& m) -> Value* {
    if (!reduces_last_axis(m.node(mean)) || m[scale]->shape[0] != m[x]->shape.back())
      return nullptr;
    return m.emit("RmsNorm", {m[x], m[scale]},
                  {{"epsilon", static_cast<float>(*m[epsilon]->scalar())}});
  };
  rewrite(graph, x / root * scale, join);
  rewrite(graph, x * either(op("Reciprocal", root), op("Div", 1.0, root)) * scale, join);
}

}  // namespace sprat::passes
