// Attention whose scores and weights pass through graphs of the user's, which are spelt out here.
#include <cmath>
#include <unordered_map>

#include "ops/formula.h"

namespace sprat::ops {
namespace {

constexpr size_t kOwnInputs = 3;

// The graph takes `x`, and then the node's inputs past its own, which are those that it captures.
Value* modified(Expansion& expansion, std::string_view attribute, Value* x) {
  const Node& owner = expansion.node();
  if (!owner.attributes.has(attribute)) return x;
  const Graph& body = *owner.attributes.get<std::shared_ptr<Graph>>(attribute);
  if (body.inputs().size() + kOwnInputs != owner.inputs.size() + 1 || body.outputs().size() != 1) {
    fail(Fault::kModel, "{} must have one input and one output", attribute);
  }
  std::unordered_map<const Value*, Value*> copies{{nullptr, nullptr}};
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    copies[body.inputs()[i].value] = i == 0 ? x : owner.input(kOwnInputs + i - 1);
  }
  const auto copy_of = [&](const Value* value) {
    return value != nullptr && value->constant ? expansion.graph().add_constant(value->constant)
                                               : copies.at(value);
  };
  for (const Node& node : body.nodes()) {
    if (node.op->infer == nullptr && node.op->expand == nullptr) {
      fail(Fault::kModel, "{} is not supported in {}", node.op->name, attribute);
    }
    Values inputs;
    for (const Value* input : node.inputs) inputs.push_back(copy_of(input));
    const Values outputs = expansion.emit(*node.op, inputs, node.attributes, node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) copies.try_emplace(node.outputs[i], outputs[i]);
  }
  Value* y = copy_of(body.outputs()[0].value);
  expect_same_type(*x, y);
  expect_shape(y, x->shape);
  return y;
}

Values expand_flex_attention(Expansion& expansion) {
  const Formula f(expansion);
  Value* q = f.input(0);
  expect_type<FloatTypes>(*q);
  expect_rank(q, 4);
  const auto for_each_head = [&](Value* x) {
    expect_rank(x, 4);
    const Dims& s = x->shape;
    const Dim members = part_size(*q, 1, s[1]);
    if (members == 1) return x;
    return f.reshape(f.broadcast(f.unsqueeze(x, 2), {members, 1, 1}),
                     {s[0], q->shape[1], s[2], s[3]});
  };
  const double scale = f.attributes().has("scale")
                           ? f.attributes().get<float>("scale")
                           : 1 / std::sqrt(static_cast<double>(q->shape[3].pin()));
  // The narrow floating types, in the graphs too, are computed as float32.
  const bool is_double = named_type(f.node(), "softmax_precision", q->dtype) == DType::kFloat64;
  Value* scores = f("MatMul", {q, f.transpose(for_each_head(f.input(1)), {0, 1, 3, 2})});
  scores = f.cast(f.with("Mul", scores, scale), is_double ? DType::kFloat64 : DType::kFloat32);
  Value* weights = f("Softmax", {modified(expansion, "score_mod", scores)});
  weights = f.cast(modified(expansion, "prob_mod", weights), q->dtype);
  return {f("MatMul", {weights, for_each_head(f.input(2))})};
}

constexpr std::array kOperators{
    Operator{.domain = "ai.onnx.preview",
             .name = "FlexAttention",
             .inputs = {kOwnInputs, kOwnInputs},
             .attributes = "prob_mod scale score_mod softmax_precision",
             .expand = expand_flex_attention},
};

}  // namespace

std::span<const Operator> flex_attention_operators() { return kOperators; }

}  // namespace sprat::ops
