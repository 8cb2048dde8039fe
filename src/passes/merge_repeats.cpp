// Computes once what a file computes for each of its layers, such as attention's mask.
#include <map>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

// Files give each use of a number a constant of its own, so those are told apart by their bytes.
using Operand = std::pair<const Value*, std::string>;

Operand identify(const Value* value) {
  if (value == nullptr || !value->constant || !value->scalar()) return {value, {}};
  const Tensor number = value->constant->tensor();
  return {nullptr, fmt::format("{} {} {}", static_cast<int>(value->dtype), value->rank(),
                               std::string_view(reinterpret_cast<const char*>(number.data()),
                                                number.bytes()))};
}

}  // namespace

void merge_repeats(Graph& graph) {
  std::map<std::pair<const Operator*, std::vector<Operand>>, Value*> seen;
  for (Node& node : graph.nodes()) {
    if (node.op->flow != Flow::kElementwise || node.op->is_random || node.outputs.size() != 1 ||
        !node.attributes.entries().empty() || node.output()->is_output()) {
      continue;
    }
    std::vector<Operand> operands(node.inputs.size());
    std::transform(node.inputs.begin(), node.inputs.end(), operands.begin(), identify);
    const auto [entry, is_new] = seen.try_emplace({node.op, std::move(operands)}, node.output());
    if (!is_new) graph.replace(node.output(), entry->second);
  }
  graph.remove_unused();
}

}  // namespace sprat::passes
