// Gives the steps that work with the channels first to nodes that gain nothing from having them
// last.
#include "core/limits.h"
#include "ops/fused.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// Shorter rows leave too much of a vector empty.
constexpr int64_t kShortestRow = 16;

bool transposes(const Node& node, const Ints& axes) {
  return node.attributes.get<Ints>("perm") == axes;
}

// What a node with its channels last does, on x with its channels first. Null if that is no faster.
Value* channels_first(Match& m, const Node& node, Value* x) {
  const Dims& shape = node.output()->shape;
  const Value* weights = node.input(ops::kWeightsInput);
  const Dims& padding = node.attributes.get<Dims>("padding");
  const bool is_depthwise = weights != nullptr && weights->rank() == 4 && weights->shape[1] == 1 &&
                            shape[3] == x->shape[1];
  if ((weights != nullptr && !is_depthwise) || node.inputs.size() > ops::kResidualInput ||
      node.attributes.has("activation") || node.attributes.get<Ints>("strides")[1] > 2 ||
      !std::all_of(padding.begin(), padding.end(),
                   [](const Dim& size) { return size.is_constant() && size <= limits::kWindow; }) ||
      shape[2] < kShortestRow) {
    return nullptr;
  }
  Attributes attributes = node.attributes;
  attributes.erase("auto_pad");
  attributes.set("pads", pin(padding));
  std::vector<Value*> inputs = node.inputs;
  inputs[0] = x;
  const std::string_view name = node.op->name;
  return m.emit(name.substr(0, name.find("Nhwc")), std::move(inputs), std::move(attributes));
}

Pattern window_on(const Pattern& x) {
  return either(op("ConvNhwc", x), either(op("MaxPoolNhwc", x), op("AveragePoolNhwc", x)));
}

// A window with no neighbour that wants its channels last is not worth two transposes, and one
// channel fills no vector.
void keep_lone_windows_first(Graph& graph) {
  const Pattern x = any(is_float32);
  const Pattern last = op("Transpose", x);
  rewrite(graph, op("Transpose", window_on(last)), [&](Match& m) -> Value* {
    if (!transposes(m.node(last), {0, 2, 3, 1}) || !transposes(m.root(), {0, 3, 1, 2}))
      return nullptr;
    return channels_first(m, *m.root().input(0)->producer, m[x]);
  });
  rewrite(graph, window_on(x), [&](Match& m) -> Value* {
    const Dims& shape = m[x]->shape;
    if (!shape[3].is_always(1)) return nullptr;
    Value* y = channels_first(m, m.root(), view(m, m[x], {shape[0], 1, shape[1], shape[2]}));
    return y != nullptr ? view(m, y, m.root().output()->shape) : nullptr;
  });
  rewrite(graph, op("GlobalAveragePoolNhwc", last), [&](Match& m) -> Value* {
    if (!transposes(m.node(last), {0, 2, 3, 1})) return nullptr;
    return view(m, m.emit("GlobalAveragePool", {m[x]}), m.root().output()->shape);
  });
}

void join_channel_scales(Graph& graph) {
  const Pattern x = any(
      [](const Value& value) { return is_float32(value) && value.rank() > 2 && !value.constant; });
  const Pattern scale = any(is_weight);
  const Pattern shift = any(is_weight);
  const Pattern scaled = op("Mul", x, scale);
  rewrite(graph, op("Add", scaled, shift), [&](Match& m) -> Value* {
    const Dims& shape = m[scale]->shape;
    if (shape.size() + 1 != m[x]->rank() || shape != m[shift]->shape ||
        shape[0] != product(shape) || shape[0] == 1 || shape[0] != m[x]->shape[1] ||
        product(std::span(m[x]->shape).subspan(2)) < kShortestRow) {
      return nullptr;
    }
    const auto all = [&, channels = shape[0].pin()](double number) {
      return float_constant(graph, std::vector(channels, number), {channels});
    };
    return m.emit(
        "BatchNormalization",
        {m[x], view(m, m[scale], {shape[0]}), view(m, m[shift], {shape[0]}), all(0), all(1)},
        {{"epsilon", 0.0F}});
  });
}

}  // namespace

void keep_channels_first(Graph& graph) {
  keep_lone_windows_first(graph);
  join_channel_scales(graph);
}

}  // namespace sprat::passes
