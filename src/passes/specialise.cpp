// Gives every value a type and a shape, for one family of input sizes.
#include <unordered_map>

#include "graph/evaluate.h"
#include "graph/expansion.h"
#include "passes/folding.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

void settle(Graph& graph, Node& node);

class Expander final : public Expansion {
 public:
  using Expansion::Expansion;

  std::vector<Value*> emit(const Operator& op, std::vector<Value*> inputs, Attributes attributes,
                           size_t outputs) override {
    std::vector<Value*> values(outputs);
    for (Value*& value : values) value = graph_.add_value();
    Node& node =
        graph_.add_node(op, std::move(inputs), values, std::move(attributes), node_.origin, &node_);
    // Folding replaces outputs for their users, so a user is what finds out by what.
    const Node& user =
        graph_.add_node(graph_.operators().builtin("Identity"), values, {}, {}, {}, &node_);
    settle(graph_, node);
    return user.inputs;
  }
};

void expand(Graph& graph, Node& node) {
  Expander expander(graph, node);
  std::vector<Value*> results;
  try {
    results = node.op->expand(expander);
  } catch (const BlamedError&) {
    throw;
  } catch (const Error& error) {
    blame(node, error);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != nullptr) graph.replace(node.outputs[i], results.at(i));
  }
}

// Leaves every user of the node's outputs with typed inputs.
void settle(Graph& graph, Node& node) {
  if (node.op->expand != nullptr) return expand(graph, node);
  infer(node);
  if (!has_only_constant_inputs(node) || !fold_constant_node(graph, node, kSmallConstantBytes)) {
    fold_size_node(graph, node);
  }
}

}  // namespace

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

  for (Node& node : result.nodes()) settle(result, node);
  result.remove_unused();
  return result;
}

}  // namespace sprat::passes
