// Files in the "QDQ" form say what may be done in integers by dequantising a float operator's
// operands. The sum of the integers, rescaled, is that operator's result without its rounding.
#include <limits>

#include "graph/evaluate.h"
#include "ops/built_in.h"
#include "ops/quantise.h"
#include "ops/rules.h"
#include "passes/builders.h"
#include "passes/folding.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// So many products of bytes cannot overflow 32 bits.
constexpr int64_t kMostDepth = std::numeric_limits<int32_t>::max() / (255 * 255);

// Folds the named operators, whatever the size of their results.
void fold(Graph& graph, std::initializer_list<std::string_view> names) {
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (std::none_of(names.begin(), names.end(),
                     [&](std::string_view name) { return ops::is_built_in(node, name); }) ||
        !has_only_constant_inputs(node))
      continue;
    infer(node);
    fold_constant_node(graph, node, std::numeric_limits<size_t>::max());
    graph.remove_if_unused(node);
  }
}

// The DequantizeLinear that makes `value` from bytes, with constant parameters and no blocks.
const Node* dequantiser(const Value* value) {
  const Node* node = value->producer;
  if (node == nullptr || !ops::is_built_in(*node, "DequantizeLinear") ||
      !is_weight(*node->input(1)) || node->attributes.get<int64_t>("block_size", 0) != 0) {
    return nullptr;
  }
  // Until the graph is specialised, only constants have types.
  const Value* typed = node->input(2) != nullptr ? node->input(2) : node->input(0);
  const bool is_sound =
      typed->constant && ops::ByteTypes::contains(typed->dtype) &&
      (node->input(2) == nullptr || product(typed->shape) == product(node->input(1)->shape));
  return is_sound ? node : nullptr;
}

// The axis of the weights that runs along the result's columns or channels, if the integer kernels
// suit the node. A depthwise convolution is faster in floats.
std::optional<int64_t> column_axis(const Node& node, const Shape& weights) {
  const Attributes& attributes = node.attributes;
  if (node.is("Conv")) {
    const bool suits = (weights.size() == 3 || weights.size() == 4) &&
                       (weights[1] > 1 || attributes.get<int64_t>("group", 1) == 1);
    return suits ? std::optional<int64_t>(0) : std::nullopt;
  }
  if (weights.size() != 2 || ops::flag(attributes, "transA") ||
      attributes.get<float>("alpha", 1) != 1 || attributes.get<float>("beta", 1) != 1) {
    return std::nullopt;
  }
  return ops::flag(attributes, "transB") ? 0 : 1;
}

Value* lower(Match& m) {
  const Node& node = m.root();
  if (!node.is("Conv") && !node.is("MatMul") && !node.is("Gemm")) return nullptr;
  const Node* x = dequantiser(node.input(0));
  const Node* weights = dequantiser(node.input(1));
  if (x == nullptr || weights == nullptr || !weights->input(0)->constant ||
      !ops::is_per_tensor(x->input(1)))
    return nullptr;
  const Shape& shape = weights->input(0)->constant->shape();
  const std::optional<int64_t> axis = column_axis(node, shape);
  if (!axis || element_count(shape) == 0 || element_count(shape) / shape[*axis] > kMostDepth)
    return nullptr;
  std::vector<double> scales = weights->input(1)->known_numbers();
  if (scales.size() != 1) {
    const auto given = weights->attributes.get<int64_t>("axis", 1);
    if ((given != *axis && given != *axis - std::ssize(shape)) ||
        weights->input(1)->shape != Dims{shape[*axis]})
      return nullptr;
  }
  for (double& scale : scales) scale *= x->input(1)->known_numbers().front();

  m.absorb(*x);
  m.absorb(*weights);
  Value* sums =
      m.emit(node.is("Conv") ? "ConvInteger" : "MatMulInteger",
             {x->input(0), weights->input(0), x->input(2), weights->input(2)}, node.attributes);
  Shape per_column(shape.size() - 1, 1);
  per_column[0] = std::ssize(scales);
  Value* result =
      m.emit("Mul", {m.emit("Cast", {sums}, {{"to", static_cast<int64_t>(DType::kFloat32)}}),
                     float_constant(m.graph(), scales, scales.size() == 1 ? Shape{} : per_column)});
  Value* bias = node.input(2);
  if (bias == nullptr) return result;
  if (node.is("Conv")) {
    per_column[0] = shape[0];
    bias = m.emit("Reshape", {bias, m.graph().add_sizes(DType::kInt64, {std::ssize(per_column)},
                                                        to_dims(per_column))});
  }
  return m.emit("Add", {result, bias});
}

}  // namespace

void lower_dequantised_weights(Graph& graph) {
  const auto dequantises = [](const Node& node) {
    return ops::is_built_in(node, "DequantizeLinear") || ops::is_built_in(node, "DequantizePacked");
  };
  if (std::none_of(graph.nodes().begin(), graph.nodes().end(), dequantises)) return;
  // Models trained for quantisation hold float weights, and quantise them in the graph.
  fold(graph, {"QuantizeLinear", "Cast"});
  rewrite(graph, any(), lower);
  fold(graph, {"DequantizeLinear", "DequantizePacked"});
}

}  // namespace sprat::passes
