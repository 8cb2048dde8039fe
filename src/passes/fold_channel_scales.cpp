// Folds a BatchNormalization, or a constant factor or term for each channel, into the weights of
// the convolution before it.
#include <algorithm>
#include <cmath>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// One number for each channel, if `constant` broadcasts along the channels of a tensor of `rank`
// axes, and along nothing else.
std::optional<std::vector<double>> per_channel(const Value& constant, int64_t channels,
                                               size_t rank) {
  if (constant.rank() > rank) return std::nullopt;
  if (const std::optional<double> scalar = constant.scalar()) {
    return std::vector<double>(channels, *scalar);
  }
  Shape shape = constant.constant->shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  if (shape[1] != channels || element_count(shape) != channels) return std::nullopt;
  return constant.constant->tensor().to_vector<double>();
}

std::optional<ChannelAffine> affine_of(const Node& node, const Value* operand, int64_t channels,
                                       size_t rank) {
  if (node.is("BatchNormalization")) return batch_norm_affine(node, channels);
  std::optional<std::vector<double>> numbers = per_channel(*operand, channels, rank);
  if (!numbers) return std::nullopt;
  ChannelAffine affine{std::vector<double>(channels, 1), std::vector<double>(channels, 0)};
  (node.is("Mul") ? affine.scale : affine.shift) = std::move(*numbers);
  return affine.is_finite() ? std::optional(std::move(affine)) : std::nullopt;
}

Value* scaled_filters(Graph& graph, Value* weights, const std::vector<double>& scale) {
  if (std::all_of(scale.begin(), scale.end(), [](double factor) { return factor == 1; })) {
    return weights;
  }
  const Tensor from = weights->constant->tensor();
  const Tensor to(DType::kFloat32, from.shape(), graph.allocator(), "the weights");
  const size_t filter = from.count() / scale.size();
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    const float* source = from.data<float>() + channel * filter;
    std::transform(source, source + filter, to.data<float>() + channel * filter,
                   [factor = scale[channel]](float x) { return static_cast<float>(x * factor); });
  }
  return graph.add_constant(to);
}

}  // namespace

void fold_channel_scales(Graph& graph) {
  const Pattern x = any();
  const Pattern weights = any([](const Value& value) {
    return is_weight(value) && value.rank() >= 3 && product(value.shape) > 0;
  });
  const Pattern conv = op("Conv", x, weights);
  const Pattern operand = any(is_weight);
  const Pattern scaled = either(op("BatchNormalization", conv), conv * operand);
  rewrite(graph, either(scaled, conv + operand), [&](Match& m) -> Value* {
    const int64_t channels = m[weights]->shape[0].pin();
    std::optional<ChannelAffine> affine =
        affine_of(m.root(), m[operand], channels, m[weights]->rank());
    if (!affine) return nullptr;
    if (const Value* bias = m.node(conv).input(2)) {
      if (!is_weight(*bias) || bias->constant->shape() != Shape{channels}) return nullptr;
      const std::vector<double> terms = bias->constant->tensor().to_vector<double>();
      for (int64_t i = 0; i < channels; ++i) affine->shift[i] += affine->scale[i] * terms[i];
    }
    return m.emit("Conv",
                  {m[x], scaled_filters(graph, m[weights], affine->scale),
                   float_constant(graph, affine->shift, {channels})},
                  m.node(conv).attributes);
  });
}

}  // namespace sprat::passes
