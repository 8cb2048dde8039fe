// Runs convolutions and pooling with the channels last, where a pixel's channels fill vectors and
// a 1x1 convolution is a matrix product. Each gets a Transpose on both sides, and nearly all of
// those then cancel in sink_transposes.
#include "passes/builders.h"
#include "passes/channels_last.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// A signal is an image of height 1.
Dims as_image(Dims shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 1, 1);
  return shape;
}

}  // namespace

Attributes with_image_window(Attributes attributes) {
  if (attributes.get<Ints>("kernel_shape").size() == 2) return attributes;
  for (const char* name : {"kernel_shape", "strides", "dilations"}) {
    attributes.set(name, Ints{1, attributes.get<Ints>(name)[0]});
  }
  const Dims padding = attributes.get<Dims>("padding");
  attributes.set("padding", Dims{0, padding[0], 0, padding[1]});
  return attributes;
}

Value* emit_channels_last(Match& m, std::string_view name, std::vector<Value*> inputs,
                          Attributes attributes) {
  Value* x = inputs[0];
  const Ints to_last = x->rank() == 3 ? Ints{0, 2, 1} : Ints{0, 2, 3, 1};
  const Value& output = *m.root().output();
  const Dims shape = permuted(output.shape, to_last);
  inputs[0] = view(m, transpose(m, x, to_last), as_image(permuted(x->shape, to_last)));
  attributes.set("shape", as_image(shape));
  Value* result = view(m, m.emit(name, std::move(inputs), std::move(attributes)), shape);
  result->name = output.name;
  result->file_axes = inverse_permutation(to_last);
  return transpose(m, result, result->file_axes);
}

namespace {

// What a Pad by zeros was given, if a convolution's own padding can do its work.
Value* without_zero_padding(Match& m, Value* x, Attributes& attributes) {
  const Node* pad = x->use_count() == 1 ? made_by(x, "Pad") : nullptr;
  if (pad == nullptr || pad->attributes.get<std::string>("mode", "constant") != "constant" ||
      (pad->input(2) != nullptr && pad->input(2)->scalar() != 0.0) ||
      product(pad->input(0)->shape) < 1) {
    return x;
  }
  const Dims& added = pad->attributes.get<Dims>("padding");
  Dims padding = attributes.get<Dims>("padding");
  auto own = padding.begin();
  for (size_t i = 0; i < added.size(); ++i) {
    const bool is_spatial = i % x->rank() >= 2;
    if (is_spatial ? added[i] < 0 : added[i] != 0) return x;
    if (!is_spatial) continue;
    *own = *own + added[i];
    ++own;
  }
  attributes.set("padding", std::move(padding));
  m.absorb(*pad);
  return pad->input(0);
}

Value* emit_conv(Match& m) {
  const Node& conv = m.root();
  Value* weights = conv.input(1);
  Value* bias = conv.input(2);
  if (bias != nullptr && !bias->constant) return nullptr;
  Attributes attributes = conv.attributes;
  Value* x = without_zero_padding(m, conv.input(0), attributes);
  return emit_channels_last(m, "ConvNhwc", {x, weights, bias}, with_image_window(attributes));
}

}  // namespace

void put_channels_last(Graph& graph) {
  const Pattern x = any([](const Value& value) {
    return is_float32(value) && (value.rank() == 3 || value.rank() == 4) &&
           product(value.shape) > 0;
  });
  rewrite(graph, op("Conv", x, any(is_weight)), emit_conv);

  rewrite(graph, either(op("MaxPool", x), op("AveragePool", x)), [&](Match& m) -> Value* {
    return emit_channels_last(m, m.root().is("MaxPool") ? "MaxPoolNhwc" : "AveragePoolNhwc", {m[x]},
                              with_image_window(m.root().attributes));
  });

  rewrite(graph, either(op("GlobalAveragePool", x), op("ReduceMean", x)), [&](Match& m) -> Value* {
    if (m[x]->rank() != 4) return nullptr;
    const Attributes& attributes = m.root().attributes;
    if (attributes.get<Ints>("reduced_axes", {2, 3}) != Ints{2, 3}) return nullptr;
    const Dims& shape = m[x]->shape;
    Value* means = m.emit("GlobalAveragePoolNhwc", {transpose(m, m[x], {0, 2, 3, 1})},
                          {{"shape", Dims{shape[0], 1, 1, shape[1]}}});
    return view(m, means, m.root().output()->shape);
  });
}

}  // namespace sprat::passes
