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
  const Pattern result = either(layer, op("View", layer));
  const Pattern term = any();
  rewrite(graph, result + term, [&](Match& m) -> Value* {
    const Dims& shape = m[result]->shape;
    const Dim& columns = m[layer]->shape.back();
    const Value& added = *m[term];
    const bool is_bias = added.constant && added.rank() > 0 && !shape.empty() &&
                         shape.back() == columns && added.shape.back() == columns &&
                         product(added.shape) == columns;
    if (!is_bias && added.shape != shape) return nullptr;
    Value* sum = with_operand(m, m.node(layer), is_bias ? ops::kBiasInput : ops::kResidualInput,
                              view(m, m[term], is_bias ? Dims{columns} : m[layer]->shape));
    return sum != nullptr ? view(m, sum, shape) : nullptr;
  });

  rewrite(graph, any(), [](Match& m) -> Value* {
    const std::optional<Activation> activation = ops::as_activation(m.root());
    if (!activation) return nullptr;
    const Value* x = m.root().input(0);
    const Node* reshape = x->use_count() == 1 ? made_by(x, "View") : nullptr;
    const Node* open = open_layer(reshape != nullptr ? reshape->input(0) : x);
    if (open == nullptr) return nullptr;
    Attributes attributes = open->attributes;
    attributes.set("activation", *activation);
    m.absorb(*open);
    return view(m, m.emit(open->op->name, open->inputs, std::move(attributes)), x->shape);
  });
}

}  // namespace sprat::passes
