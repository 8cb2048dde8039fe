// Takes passes over memory out of what the other rewrites leave. A GPU joins such nodes by itself.
#include "passes/join_lone_nodes.h"

#include "core/limits.h"
#include "ops/fused.h"
#include "passes/builders.h"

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

// As RMSNormalization is defined, and as exporters spell it.
void join_rms_norms(Graph& graph) {
  const Pattern x = any([](const Value& value) { return is_float32(value) && value.rank() > 0; });
  const Pattern epsilon = any([](const Value& value) { return value.scalar().has_value(); });
  const Pattern scale =
      any([](const Value& value) { return is_float32(value) && value.rank() == 1; });
  const Pattern mean = op("ReduceMean", x * x);
  const Pattern root = op("Sqrt", mean + epsilon);
  const auto join = [&](Match& m) -> Value* {
    const Attributes& attributes = m.node(mean).attributes;
    if (attributes.get<Ints>("reduced_axes") != Ints{std::ssize(m[x]->shape) - 1} ||
        attributes.get<int64_t>("keepdims") == 0 || m[scale]->shape[0] != m[x]->shape.back()) {
      return nullptr;
    }
    return m.emit("RmsNorm", {m[x], m[scale]},
                  {{"epsilon", static_cast<float>(*m[epsilon]->scalar())}});
  };
  rewrite(graph, x / root * scale, join);
  rewrite(graph, x * either(op("Reciprocal", root), op("Div", 1.0, root)) * scale, join);
}

// Whether a Slice takes half of the last axis, and all of the others.
bool takes_half(const Node& slice, const Dim& first, int64_t step) {
  Dims whole = slice.output()->shape;
  whole.back() = 2 * whole.back();
  Dims starts(whole.size(), 0);
  starts.back() = first;
  Ints steps(whole.size(), 1);
  steps.back() = step;
  return slice.attributes.get<Ints>("index_steps") == steps && slice.input(0)->shape == whole &&
         slice.attributes.get<Dims>("first_indices") == starts;
}

void join_rotations(Graph& graph, bool interleaves) {
  const Pattern x = any([](const Value& value) { return is_float32(value) && value.rank() > 0; });
  const Pattern a = op("Slice", x);
  const Pattern b = op("Slice", x);
  const Pattern cosines = any();
  const Pattern sines = any();
  const Pattern first = op("Sub", op("Mul", a, cosines), op("Mul", b, sines));
  const Pattern second = op("Add", op("Mul", a, sines), op("Mul", b, cosines));
  const Pattern both = interleaves ? op("Concat", op("View", first), op("View", second))
                                   : op("Concat", first, second);
  rewrite(graph, both, [&](Match& m) -> Value* {
    const Node& concat = m.root();
    const Dims& half = m[a]->shape;
    Dims part = half;
    if (interleaves) part.emplace_back(1);
    const Dims& angles = m[cosines]->shape;
    if (concat.inputs.size() != 2 ||
        concat.attributes.get<int64_t>("axis") + 1 != std::ssize(part) ||
        concat.input(0)->shape != part || concat.input(1)->shape != part ||
        m[first]->shape != half || angles.empty() || angles != m[sines]->shape ||
        angles.back() != half.back() || !takes_half(m.node(a), 0, interleaves ? 2 : 1) ||
        !takes_half(m.node(b), interleaves ? 1 : half.back(), interleaves ? 2 : 1)) {
      return nullptr;
    }
    Value* turned = m.emit("RotatePairs", {m[x], m[cosines], m[sines]},
                           {{"interleaved", int64_t{interleaves ? 1 : 0}}});
    return view(m, turned, concat.output()->shape);
  });
}

void join_means_of_bytes(Graph& graph) {
  const Pattern numbers = op("DequantiseBytes", any());
  rewrite(graph, op("GlobalAveragePool", numbers), [&](Match& m) {
    Attributes attributes = m.node(numbers).attributes;
    attributes.set("shape", m.root().output()->shape);
    return m.emit("MeanOfBytes", {m.node(numbers).input(0)}, std::move(attributes));
  });
}

}  // namespace

void join_lone_nodes(Graph& graph) {
  keep_lone_windows_first(graph);
  join_channel_scales(graph);
  join_rms_norms(graph);
  for (const bool interleaves : {false, true}) join_rotations(graph, interleaves);
  join_means_of_bytes(graph);
  graph.remove_unused();
}

}  // namespace sprat::passes
