// Quantising and dequantising with one constant scale is elementwise, so it works in any layout,
// and can join the step next to it.
#include "ops/built_in.h"
#include "ops/fused_quantised.h"
#include "ops/quantise.h"
#include "ops/result_types.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

Value* byte_step(Match& m) {
  const Node& node = m.root();
  const bool quantises = ops::is_built_in(node, "QuantizeLinear");
  if (!quantises && !ops::is_built_in(node, "DequantizeLinear")) return nullptr;
  const Value& bytes = quantises ? *node.output() : *node.input(0);
  const Value& floats = quantises ? *node.input(0) : *node.output();
  const std::optional<double> scale = node.input(1)->scalar();
  const std::optional<double> zero_point = node.input(2) != nullptr ? node.input(2)->scalar() : 0.0;
  if (!ops::ByteTypes::contains(bytes.dtype) || !is_float32(floats) ||
      !is_float32(*node.input(1)) || !scale || !zero_point ||
      (node.input(2) != nullptr && node.input(2)->dtype != bytes.dtype) ||
      ops::named_type(node, "precision", DType::kFloat32) != DType::kFloat32) {
    return nullptr;
  }
  Attributes attributes;
  ops::set_scale(attributes, quantises ? "y" : "x",
                 {bytes.dtype, static_cast<int64_t>(*zero_point), static_cast<float>(*scale)});
  return m.emit(quantises ? "QuantiseBytes" : "DequantiseBytes", {node.input(0)},
                std::move(attributes));
}

// Only floats are pooled with their channels last, and a byte comes back from a float unchanged.
Value* pool_in_floats(Match& m) {
  Value* x = m.root().input(0);
  if (!ops::ByteTypes::contains(x->dtype)) return nullptr;
  Attributes attributes;
  ops::set_scale(attributes, "x", {x->dtype, 0, 1});
  Value* pooled =
      m.emit("MaxPool", {m.emit("DequantiseBytes", {x}, attributes)}, m.root().attributes);
  ops::set_scale(attributes, "y", {x->dtype, 0, 1});
  return m.emit("QuantiseBytes", {pooled}, std::move(attributes));
}

Attributes with_scale(Attributes attributes, const std::string& name, const Node& from,
                      const std::string& as) {
  ops::set_scale(attributes, name, ops::find_scale(from.attributes, as).value());
  return attributes;
}

// The node that makes `value` for this one user.
const Node* sole_source(const Value* value) {
  return value->use_count() == 1 ? value->producer : nullptr;
}

Value* quantise_layer(Match& m) {
  const Node* layer = sole_source(m.root().input(0));
  if (layer == nullptr || !ops::is_quantised_layer(*layer) || layer->is("CodedLinear"))
    return nullptr;
  const Activation::Kind kind = ops::fused_activation(*layer).kind;
  if (kind != Activation::Kind::kNone && kind != Activation::Kind::kClamp) return nullptr;
  m.absorb(*layer);
  return m.emit(layer->op->name, layer->inputs, with_scale(layer->attributes, "y", m.root(), "y"));
}

Value* combine_bytes(Match& m) {
  Attributes attributes = m.root().attributes;
  const Node* last = sole_source(m.root().input(0));
  if (last == nullptr) return nullptr;
  const Node* combination = last;
  if (const std::optional<Activation> activation = ops::as_activation(*last)) {
    if (activation->kind != Activation::Kind::kClamp) return nullptr;
    attributes.set("activation", *activation);
    combination = sole_source(last->input(0));
  }
  if (combination == nullptr || !(combination->is("Add") || combination->is("Mul"))) return nullptr;
  const Node* x = made_by(combination->input(0), "DequantiseBytes");
  const Node* other = made_by(combination->input(1), "DequantiseBytes");
  if (x == nullptr || other == nullptr || x->output()->shape != other->output()->shape)
    return nullptr;
  for (const Node* node : {last, combination, x, other}) m.absorb(*node);
  return m.emit(combination->is("Add") ? "AddBytes" : "MulBytes", {x->input(0), other->input(0)},
                with_scale(with_scale(std::move(attributes), "x", *x, "x"), "other", *other, "x"));
}

}  // namespace

void make_byte_steps(Graph& graph) {
  rewrite(graph, any(), byte_step);
  rewrite(graph, op("MaxPool", any()), pool_in_floats);
}

void fuse_quantisation(Graph& graph) {
  rewrite(graph, op("QuantiseBytes", any()), quantise_layer);
  rewrite(graph, op("QuantiseBytes", any()), combine_bytes);
}

void average_bytes(Graph& graph) {
  const Pattern numbers = op("DequantiseBytes", any());
  rewrite(graph, op("GlobalAveragePool", numbers), [&](Match& m) {
    Attributes attributes = m.node(numbers).attributes;
    attributes.set("shape", m.root().output()->shape);
    return m.emit("MeanOfBytes", {m.node(numbers).input(0)}, std::move(attributes));
  });
}

}  // namespace sprat::passes
