#include "ops/fused_quantised.h"

namespace sprat::ops {
namespace {

DType result_of(const Node& node) {
  if (const std::optional<Scale> y = find_scale(node.attributes, "y")) return y->dtype;
  const bool is_integer =
      node.op->name.starts_with("Integer") && node.input(kScalesInput) == nullptr;
  return is_integer ? DType::kInt32 : DType::kFloat32;
}

constexpr Operator layer(std::string_view name) {
  return {.domain = kFusedDomain, .name = name, .inputs = {2, 8}, .infer = [](Node& node) {
            node.output()->set_type(result_of(node), node.attributes.get<Dims>("shape"));
          }};
}

constexpr Operator elementwise(std::string_view name, size_t inputs) {
  return {
      .domain = kFusedDomain,
      .name = name,
      .inputs = {inputs, inputs},
      .flow = Flow::kElementwise,
      .infer = [](Node& node) { node.output()->set_type(result_of(node), node.input(0)->shape); }};
}

constexpr std::array kOperators{
    layer("IntegerLinear"),          layer("IntegerConvNhwc"),          layer("CodedLinear"),
    elementwise("QuantiseBytes", 1), elementwise("DequantiseBytes", 1), elementwise("AddBytes", 2),
    elementwise("MulBytes", 2),
};

}  // namespace

std::span<const Operator> fused_quantised_operators() { return kOperators; }

void set_scale(Attributes& attributes, const std::string& name, const Scale& scale) {
  attributes.set(name + "_type", static_cast<int64_t>(scale.dtype));
  attributes.set(name + "_zero_point", scale.zero_point);
  attributes.set(name + "_scale", scale.scale);
}

std::optional<Scale> find_scale(const Attributes& attributes, const std::string& name) {
  if (!attributes.has(name + "_scale")) return std::nullopt;
  return Scale{static_cast<DType>(attributes.get<int64_t>(name + "_type")),
               attributes.get<int64_t>(name + "_zero_point"),
               attributes.get<float>(name + "_scale")};
}

bool is_quantised_layer(const Node& node) {
  return (node.is("IntegerLinear") || node.is("IntegerConvNhwc") || node.is("CodedLinear")) &&
         node.output()->dtype == DType::kFloat32;
}

}  // namespace sprat::ops
