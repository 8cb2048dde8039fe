// Turns each integer product or convolution with constant weights, and the rescaling that follows
// it, into one step; and likewise each product with weights of a few bits.
#include "ops/built_in.h"
#include "ops/coded_weights.h"
#include "ops/fused_quantised.h"
#include "ops/quantise.h"
#include "ops/rules.h"
#include "passes/builders.h"
#include "passes/channels_last.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// A float holds the sum of this many products of bytes exactly.
constexpr int64_t kExactInFloat = (1 << 24) / (255 * 255);

bool is_absent_or_constant(const Value* value) { return value == nullptr || value->constant; }

// Whether the operand is one number, or one for each place along the axis that is `from_end`.
bool is_per_column(const Value* operand, const Dim& columns, size_t from_end) {
  if (ops::is_per_tensor(operand)) return true;
  return operand->rank() >= from_end && operand->shape[operand->rank() - from_end] == columns &&
         product(operand->shape) == columns;
}

bool suits_kernels(const Node& node) {
  const Value& x = *node.input(0);
  const Value& weights = *node.input(1);
  const bool has_rank =
      node.is("ConvInteger") ? weights.rank() == 3 || weights.rank() == 4 : weights.rank() == 2;
  const Value* zero_points = node.input(3);
  return has_rank && weights.constant && product(weights.shape) > 0 && product(x.shape) > 0 &&
         ops::is_per_tensor(node.input(2)) && is_absent_or_constant(zero_points) &&
         (ops::is_per_tensor(zero_points) || zero_points->rank() == 1);
}

// The root, which is `sums` or what rescales it, as one step.
Value* emit_layer(Match& m, const Node& sums, Value* scales, Value* offsets) {
  const bool is_conv = sums.is("ConvInteger");
  const Dims& shape = sums.output()->shape;
  const size_t from_end = is_conv ? shape.size() - 1 : 1;
  const Dim columns = shape[shape.size() - from_end];
  if (!suits_kernels(sums) || !always_equal(m.root().output()->shape, shape) ||
      !is_per_column(scales, columns, from_end) || !is_per_column(offsets, columns, from_end)) {
    return nullptr;
  }
  std::vector<Value*> inputs{sums.input(0), sums.input(1), nullptr, nullptr,
                             sums.input(2), sums.input(3), scales,  offsets};
  if (is_conv)
    return emit_channels_last(m, "IntegerConvNhwc", std::move(inputs),
                              with_image_window(sums.attributes));
  return m.emit("IntegerLinear", std::move(inputs),
                {{"shape", shape}, {"transposed", int64_t{ops::flag(sums.attributes, "transB")}}});
}

// A depthwise convolution has too little depth for the integer kernels, and is exact in floats.
Value* depthwise_in_floats(Match& m) {
  const Node& conv = m.root();
  if (!suits_kernels(conv) || conv.attributes.get<int64_t>("group") == 1) return nullptr;
  const Constant& weights = *conv.input(1)->constant;
  const int64_t taps = element_count(weights.shape()) / weights.shape()[0];
  if (weights.shape()[1] != 1 || taps > kExactInFloat) return nullptr;
  const std::vector<double> zero_points =
      conv.input(3) != nullptr ? conv.input(3)->known_numbers() : std::vector{0.0};
  std::string key = "centred on ";
  for (const double zero_point : zero_points)
    key += static_cast<char>(static_cast<int>(zero_point));
  Value* centred = m.graph().add_constant(weights.derived(key, [&](const Tensor& bytes) {
    std::vector<float> numbers = bytes.to_vector<float>();
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] -= static_cast<float>(zero_points[i / taps % zero_points.size()]);
    return Constant(Tensor::of(numbers, bytes.shape(), m.graph().allocator()));
  }));
  Value* x = m.emit("DequantizeLinear",
                    {conv.input(0), float_constant(m.graph(), {1}, {}), conv.input(2)});
  return m.emit("Cast", {m.emit("Conv", {x, centred}, conv.attributes)},
                {{"to", static_cast<int64_t>(DType::kInt32)}});
}

Value* coded_linear(Match& m) {
  const Node& node = m.root();
  if (!ops::is_built_in(node, "MatMulNBits") && !ops::is_built_in(node, "MatMulBnb4"))
    return nullptr;
  const ops::CodedWeights weights = ops::CodedWeights::of(node.attributes);
  const bool has_whole_blocks = weights.index(0, 1) % weights.block == 0;
  if (!has_whole_blocks ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_absent_or_constant))
    return nullptr;
  Attributes attributes = node.attributes;
  attributes.set("shape", node.output()->shape);
  return m.emit(
      "CodedLinear",
      {node.input(0), node.input(1), node.input(5), nullptr, node.input(2), node.input(3)},
      std::move(attributes));
}

}  // namespace

void make_integer_layers(Graph& graph) {
  rewrite(graph, op("ConvInteger", any()), depthwise_in_floats);

  const Pattern sums = either(op("MatMulInteger", any()), op("ConvInteger", any()));
  const Pattern offsets = any_constant();
  const Pattern scales = any(is_float32);
  const Pattern inner = any([](const Value& value) {
    return made_by(&value, "MatMulInteger") != nullptr || made_by(&value, "ConvInteger") != nullptr;
  });
  const auto rescaled = [&](Match& m) -> Value* {
    if (m[inner]->use_count() != 1) return nullptr;
    m.absorb(m.node(inner));
    return emit_layer(m, m.node(inner), m[scales], m[offsets]);
  };
  rewrite(graph, op("Cast", either(inner + offsets, inner)) * scales, rescaled);
  rewrite(graph, sums, [](Match& m) { return emit_layer(m, m.root(), nullptr, nullptr); });
  rewrite(graph, any(), coded_linear);
}

}  // namespace sprat::passes
