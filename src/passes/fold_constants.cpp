// Computes, once, every node whose inputs are all constant.
#include <algorithm>

#include "core/checked.h"
#include "graph/evaluate.h"
#include "graph/subgraphs.h"
#include "passes/folding.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

size_t total_bytes(const std::vector<Value*>& values) {
  size_t bytes = 0;
  for (const Value* value : values) {
    if (value != nullptr) bytes = checked_add(bytes, byte_size(*value, DimValues()));
  }
  return bytes;
}

bool is_worth_folding(const Node& node, size_t most_bytes) {
  constexpr double kMostMultiplies = 0x1p31;
  if (node.op->flow == Flow::kReshape) return true;
  return node.op->bind != nullptr && !node.op->is_random &&
         total_bytes(node.outputs) <= most_bytes &&
         (node.op->work == nullptr || node.op->work(node) <= kMostMultiplies);
}

}  // namespace

bool has_only_constant_inputs(const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(),
                     [](const Value* input) { return input == nullptr || input->constant; });
}

bool fold_constant_node(Graph& graph, Node& node, size_t most_bytes) {
  if (!is_worth_folding(node, most_bytes)) return false;
  std::vector<std::optional<Tensor>> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] != nullptr) inputs[i] = node.inputs[i]->constant->tensor();
  }
  const std::vector<std::optional<Tensor>> results = evaluate(node, inputs, graph.allocator());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) graph.replace(node.outputs[i], graph.add_constant(*results[i]));
  }
  return true;
}

// A subgraph needs the weights that folding has made outside it as constants, to pack them.
void pass_constants_inward(Node& node) {
  for (Graph* subgraph : subgraphs_of(node)) {
    for (int64_t back = node.attributes.get<int64_t>("captures", 0); back > 0; --back) {
      const Value& outer = *node.inputs.end()[-back];
      if (!outer.constant) continue;
      subgraph->replace(subgraph->inputs().end()[-back].value,
                        subgraph->add_constant(outer.constant));
    }
  }
}

// No result outgrows its inputs, or the weights as a whole, which each Concat could else double.
void fold_constants(Graph& graph) {
  std::vector<Value*> weights;
  for (Value& value : graph.values()) {
    if (value.constant) weights.push_back(&value);
  }
  const size_t weight_bytes = total_bytes(weights);
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (node.op->infer != nullptr && has_only_constant_inputs(node)) {
      infer(node);
      const size_t most_bytes =
          std::max(kSmallConstantBytes, std::min(total_bytes(node.inputs), weight_bytes));
      if (!fold_constant_node(graph, node, most_bytes) && !fold_size_node(graph, node)) {
        // Until the graph is specialised, only constants have types.
        for (Value* output : node.outputs) {
          if (output != nullptr) output->set_type(DType::kUndefined, {});
        }
      }
    }
    graph.remove_if_unused(node);
  }
}

}  // namespace sprat::passes
