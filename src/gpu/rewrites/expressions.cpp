// Each expression gives what the operator's plain implementation does, NaNs and overflow included.
#include "gpu/rewrites/expressions.h"

#include <fmt/format.h>

#include <array>

#include "gpu/literals.h"
#include "ops/fused.h"

namespace sprat::gpu {
namespace {

using Operands = std::span<const std::string>;

// {0}, {1} and {2} are the operands. Integers use the second form, where there is one, in which
// unsigned arithmetic makes them wrap round.
struct Pattern {
  std::string_view name;
  std::string_view form;
  std::string_view integer_form = {};
};

constexpr std::array kPatterns{
    Pattern{"Add", "{0} + {1}", "(u64){0} + (u64){1}"},
    Pattern{"Sub", "{0} - {1}", "(u64){0} - (u64){1}"},
    Pattern{"Mul", "{0} * {1}", "(u64){0} * (u64){1}"},
    Pattern{"Div", "{0} / {1}",
            "{1} == 0 ? fault[0] = 1 : {1} < 0 && {1} + 1 == 0 ? -(u64){0} : (u64)({0} / {1})"},
    Pattern{"Neg", "-{0}", "-(u64){0}"},
    Pattern{"Abs", "fabs({0})", "{0} < 0 ? -(u64){0} : (u64){0}"},
    Pattern{"Sign", "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}"},
    Pattern{"Relu", "{0} < 0 ? 0 : {0}"},
    Pattern{"PRelu", "{0} < 0 ? {0} * {1} : {0}", "{0} < 0 ? (u64){0} * (u64){1} : (u64){0}"},
    Pattern{"Floor", "floor({0})"},
    Pattern{"Ceil", "ceil({0})"},
    Pattern{"Round", "rint({0})"},
    Pattern{"Sqrt", "sqrt({0})"},
    Pattern{"Reciprocal", "1.0f / {0}"},
    Pattern{"Exp", "exp({0})"},
    Pattern{"Log", "log({0})"},
    Pattern{"Erf", "erf({0})"},
    Pattern{"Sin", "sin({0})"},
    Pattern{"Cos", "cos({0})"},
    Pattern{"Softplus", "LARGER({0}, 0.0f) + log1p(exp(-fabs({0})))"},
    Pattern{"Equal", "{0} == {1}"},
    Pattern{"Less", "{0} < {1}"},
    Pattern{"LessOrEqual", "{0} <= {1}"},
    Pattern{"Greater", "{0} > {1}"},
    Pattern{"GreaterOrEqual", "{0} >= {1}"},
    Pattern{"And", "{0} && {1}"},
    Pattern{"Or", "{0} || {1}"},
    Pattern{"Xor", "{0} != {1}"},
    Pattern{"Not", "!{0}"},
    Pattern{"IsNaN", "{0} != {0}"},
    Pattern{"Where", "{0} ? {1} : {2}"},
};

bool is_float(const Value* value) { return value->dtype == DType::kFloat32; }

std::string fill(std::string_view form, Operands x) {
  const auto at = [&](size_t i) { return i < x.size() ? x[i] : std::string(); };
  return fmt::format(fmt::runtime(form), at(0), at(1), at(2));
}

std::string cast(const Node& node, Operands x) {
  const DType to = node.output()->dtype;
  if (to == DType::kBool) return fill("{0} != 0", x);
  if (!is_float(node.input(0)) || to == DType::kFloat32) return x[0];
  return fmt::format("{0} != {0} ? 0 : {0} <= (f32){1} ? {1} : {0} >= (f32){2} ? {2} : ({3}){0}",
                     x[0], lowest_literal(to), highest_literal(to), number_type(to));
}

std::string remainder(const Node& node, Operands x) {
  std::string truncated =
      fill(is_float(node.input(0)) ? "fmod({0}, {1})"
                                   : "({1} == 0 ? fault[0] = 1 : {1} < 0 && {1} + 1 == 0 ? 0 : "
                                     "{0} % {1})",
           x);
  if (node.attributes.get<int64_t>("fmod", 0) != 0) return truncated;
  return fmt::format("{0} != 0 && ({0} < 0) != ({1} < 0) ? {0} + {1} : {0}", truncated, x[1]);
}

std::string folded(std::string_view function, Operands x) {
  std::string code = x[0];
  for (const std::string& operand : x.subspan(1)) {
    code = fmt::format("{}({}, {})", function, code, operand);
  }
  return code;
}

std::string fill_value(const Node& node) {
  if (!node.attributes.has("value")) return "0";
  const auto& value = node.attributes.get<Tensor>("value");
  return ComputeTypes::dispatch(value.dtype(),
                                [&]<class T>(T) { return literal(*value.data<T>()); });
}

}  // namespace

size_t operand_count(const Node& node) {
  if (node.is("ConstantOfShape")) return 0;
  return node.is("CastLike") || ops::as_activation(node) ? 1 : node.inputs.size();
}

bool divides_integers(const Node& node) {
  return (node.is("Div") || node.is("Mod")) && !is_float(node.input(0));
}

std::optional<std::string> expression_of(const Node& node, Operands x) {
  if (const std::optional<Activation> activation = ops::as_activation(node)) {
    return fmt::format("activate({}, {}, {}, {})", static_cast<int>(activation->kind), x[0],
                       literal(activation->alpha), literal(activation->beta));
  }
  for (const Pattern& pattern : kPatterns) {
    if (!node.is(pattern.name)) continue;
    const bool wraps = !is_float(node.input(0)) && !pattern.integer_form.empty();
    return fill(wraps ? pattern.integer_form : pattern.form, x);
  }
  const std::string type = node.output() != nullptr ? number_type(node.output()->dtype) : "";
  if (node.is("Cast") || node.is("CastLike")) return cast(node, x);
  if (node.is("Mod")) return remainder(node, x);
  if (node.is("Sum")) return fmt::format("{}", fmt::join(x, " + "));
  if (node.is("Max")) return folded("larger_" + type, x);
  if (node.is("Min")) return folded("smaller_" + type, x);
  if (node.is("ConstantOfShape")) return fill_value(node);
  if (node.is("Pow") && is_float(node.input(0))) {
    return fill(node.input(1)->scalar() == 2.0 ? "{0} * {0}" : "pow({0}, (f32){1})", x);
  }
  if (node.is("Clip")) {
    std::string code = x[0];
    if (node.input(1) != nullptr) code = fmt::format("larger_{}({}, {})", type, code, x[1]);
    if (node.input(2) != nullptr) code = fmt::format("smaller_{}({}, {})", type, code, x[2]);
    return code;
  }
  if (node.is("IsInf")) {
    return fmt::format("isinf({0}) && ({0} < 0 ? {1} : {2})", x[0],
                       node.attributes.get<int64_t>("detect_negative", 1) != 0,
                       node.attributes.get<int64_t>("detect_positive", 1) != 0);
  }
  return std::nullopt;
}

}  // namespace sprat::gpu
