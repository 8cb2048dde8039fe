// Has a product or a convolution add its bias and residual, and apply its activation, while each
// tile of the result is still in registers.
#include "ops/fused_quantised.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// The node that makes `value`, if more can be appended to its work.
const Node* open_layer(const Value* value) {
  const Node* node = value->producer;
  const bool is_open =
      node != nullptr &&
      (node->is("Linear") || node->is("ConvNhwc") || ops::is_quantised_layer(*node)) &&
      value->use_count() == 1 && !node->attributes.has("activation");
  return is_open ? node : nullptr;
}

Value* with_operand(Match& m, const Node& layer, size_t index, Value* operand) {
  if (layer.input(index) != nullptr) return nullptr;
  std::vector<Value*> inputs = layer.inputs;
  inputs.resize(std::max(inputs.size(), ops::kResidualInput + 1));
  inputs[index] = operand;
  m.absorb(layer);
  return m.emit(layer.op->name, std::move(inputs), layer.attributes);
}

}  // namespace

void fuse_epilogues(Graph& graph) {
  const Pattern layer = any([](const Value& value) { return open_layer(&value) != nullptr; });
  const Pattern term = any();
  rewrite(graph, layer + term, [&](Match& m) -> Value* {
    const Dims& shape = m[layer]->shape;
    const Value& added = *m[term];
    if (added.constant && added.rank() > 0 && added.shape.back() == shape.back() &&
        product(added.shape) == shape.back()) {
      return with_operand(m, m.node(layer), ops::kBiasInput, view(m, m[term], {shape.back()}));
    }
    if (added.shape != shape) return nullptr;
    return with_operand(m, m.node(layer), ops::kResidualInput, m[term]);
  });

  rewrite(graph, any(), [](Match& m) -> Value* {
    const std::optional<Activation> activation = ops::as_activation(m.root());
    const Node* open = activation ? open_layer(m.root().input(0)) : nullptr;
    if (open == nullptr) return nullptr;
    Attributes attributes = open->attributes;
    attributes.set("activation", *activation);
    m.absorb(*open);
    return m.emit(open->op->name, open->inputs, std::move(attributes));
  });
}

}  // namespace sprat::passes
