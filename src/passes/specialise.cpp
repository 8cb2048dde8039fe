// Gives every value a type and a shape, for one family of input sizes.
#include <unordered_map>

#include "graph/evaluate.h"
#include "passes/folding.h"
#include "passes/passes.h"

namespace sprat::passes {

Graph specialise(const Graph& graph, std::span<const Dims> input_shapes) {
  Graph result(graph.operators(), graph.allocator());
  std::unordered_map<const Value*, Value*> copies{{nullptr, nullptr}};
  const auto copy_of = [&](const Value* value) {
    const auto [entry, is_new] = copies.try_emplace(value);
    if (is_new) {
      entry->second = value->constant ? result.add_constant(value->constant, value->name)
                                      : result.add_value(value->name);
    }
    return entry->second;
  };
  const auto copies_of = [&](std::vector<Value*> values) {
    for (Value*& value : values) value = copy_of(value);
    return values;
  };

  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    const Port& port = graph.inputs()[i];
    Value* input = copies[port.value] = result.add_input(port.spec);
    input->set_type(port.spec.dtype, input_shapes[i]);
  }
  for (const Node& node : graph.nodes()) {
    result.add_node(*node.op, copies_of(node.inputs), copies_of(node.outputs), node.attributes,
                    node.origin);
  }
  for (const Port& port : graph.outputs()) result.add_output(port.spec, copy_of(port.value));

  for (Node& node : result.nodes()) {
    infer(node);
    if (!has_only_constant_inputs(node) || !fold_constant_node(result, node, kSmallConstantBytes)) {
      fold_size_node(result, node);
    }
  }
  result.remove_unused();
  return result;
}

}  // namespace sprat::passes
