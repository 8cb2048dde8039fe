#include "passes/gelu_constants.h"

#include <cmath>
#include <numbers>

#include "core/narrow.h"

namespace sprat::passes {
namespace {

// In the tanh form, 0.044715 is at most this many nodes away from the Tanh.
constexpr int kMostSteps = 4;

bool leads_to(const Node* node, std::string_view name) {
  for (int step = 0; step < kMostSteps; ++step) {
    if (!node->is("Mul") && !node->is("Div") && !node->is("Add")) return false;
    const Value& result = *node->output();
    if (result.use_count() != 1 || result.is_output()) return false;
    node = result.uses[0].node;
    if (node->is(name)) return true;
  }
  return false;
}

}  // namespace

std::optional<float> unrounded_gelu_constant(const Node& node, const Value& operand) {
  if (!operand.constant || element_count(operand.constant->shape()) != 1) return std::nullopt;
  if (!node.is("Mul") && !node.is("Div")) return std::nullopt;
  const uint16_t code = *operand.constant->tensor().data<uint16_t>();
  using std::numbers::sqrt2;
  for (const auto& [number, function] : {std::pair{sqrt2, "Erf"},
                                         {1 / sqrt2, "Erf"},
                                         {0.044715, "Tanh"},
                                         {sqrt2 * std::numbers::inv_sqrtpi, "Tanh"}}) {
    if (NarrowType::find(operand.dtype)->encode(number) == code && leads_to(&node, function)) {
      return static_cast<float>(number);
    }
  }
  return std::nullopt;
}

}  // namespace sprat::passes
