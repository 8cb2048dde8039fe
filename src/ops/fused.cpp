#include "ops/fused.h"

#include <limits>

namespace sprat::ops {
namespace {

// The rewrite that makes the node has the shape at hand, already checked by the nodes it replaces.
void infer_given_shape(Node& node) {
  node.output()->set_type(node.input(0)->dtype, node.attributes.get<Dims>("shape"));
}

constexpr Operator fused(std::string_view name, Arity inputs) {
  return {.domain = kFusedDomain, .name = name, .inputs = inputs, .infer = infer_given_shape};
}

constexpr std::array kOperators{
    Operator{
        .domain = kFusedDomain, .name = "View", .flow = Flow::kReshape, .infer = infer_given_shape},
    fused("Linear", {2, 4}),
    fused("ConvNhwc", {2, 4}),
    fused("MaxPoolNhwc", {1, 1}),
    fused("AveragePoolNhwc", {1, 1}),
    fused("GlobalAveragePoolNhwc", {1, 1}),
    fused("FusedAttention", {3, 4}),
    fused("BoundedAttention", {5, 6}),
};

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::optional<Activation> clip_activation(const Node& node) {
  const auto bound = [&](size_t index, double absent) {
    return node.input(index) != nullptr ? node.input(index)->scalar() : absent;
  };
  const std::optional<double> low = bound(1, -kInfinity);
  const std::optional<double> high = bound(2, kInfinity);
  if (!low || !high || !(*low <= *high)) return std::nullopt;
  return Activation{Activation::Kind::kClamp, static_cast<float>(*low), static_cast<float>(*high)};
}

AttentionOperand attention_operand(const Site& site, std::string_view name) {
  if (!site.attributes().has(name)) return {};
  const Shape layout = site.sizes(name);
  return {layout[0], {layout[1], layout[2], layout[3], layout[4]}};
}

}  // namespace

std::span<const Operator> fused_operators() { return kOperators; }

Activation fused_activation(const Node& node) {
  return node.attributes.get<Activation>("activation", {});
}

std::optional<Activation> as_activation(const Node& node) {
  using Kind = Activation::Kind;
  if (node.input(0) == nullptr || node.input(0)->dtype != DType::kFloat32) return std::nullopt;
  const auto number = [&](std::string_view name, float absent) {
    return node.attributes.get<float>(name, absent);
  };
  if (node.is("Relu")) return Activation{Kind::kClamp, 0, kInfinity};
  if (node.is("Clip")) return clip_activation(node);
  if (node.is("LeakyRelu")) return Activation{Kind::kLeakyRelu, number("alpha", 0.01F)};
  if (node.is("Sigmoid")) return Activation{Kind::kSigmoid};
  if (node.is("Tanh")) return Activation{Kind::kTanh};
  if (node.is("HardSigmoid")) {
    return Activation{Kind::kHardSigmoid, number("alpha", 0.2F), number("beta", 0.5F)};
  }
  if (node.is("HardSwish")) return Activation{Kind::kHardSwish};
  if (node.is("Swish")) return Activation{Kind::kSwish, number("alpha", 1)};
  if (node.is("Gelu")) {
    const bool exact = node.attributes.get<std::string>("approximate", "none") == "none";
    return Activation{exact ? Kind::kGelu : Kind::kGeluTanh};
  }
  return std::nullopt;
}

AttentionShape attention_shape(const Site& site) {
  const Shape output = site.output_shape();
  const Shape keys = site.sizes("keys_and_depth");
  return {.batch = output[0],
          .heads = output[2],
          .queries = output[1],
          .keys = keys[0],
          .depth = keys[1],
          .value_depth = output[3],
          .scale = site.attributes().get<float>("scale"),
          .q = attention_operand(site, "q"),
          .k = attention_operand(site, "k"),
          .v = attention_operand(site, "v"),
          .mask = attention_operand(site, "mask")};
}

}  // namespace sprat::ops
