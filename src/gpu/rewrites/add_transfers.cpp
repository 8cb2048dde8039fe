#include <unordered_map>

#include "gpu/rewrites/rewrites.h"

namespace sprat::gpu {
namespace {

bool lies_on_device(const Value& value) {
  const Node* producer = beneath_views(value).producer;
  return producer != nullptr && is_on_device(*producer) && producer->op != &kToHost;
}

// A step fetches these for itself when it is bound.
bool is_known_early(const Value& value) {
  return beneath_views(value).constant || beneath_views(value).sizes;
}

}  // namespace

void add_transfers(Graph& graph) {
  std::unordered_map<const Value*, Value*> copies;
  const auto copy_of = [&](Value* value, Node* before) {
    Value*& copy = copies[value];
    if (copy == nullptr) {
      copy = add_device_node(graph, lies_on_device(*value) ? kToHost : kToDevice, {value}, {},
                             *value, {}, before);
    }
    return copy;
  };

  for (Node& node : graph.nodes()) {
    if (node.op->flow == Flow::kReshape) continue;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Value* input = node.inputs[i];
      if (input == nullptr || is_known_early(*input)) continue;
      if (lies_on_device(*input) != is_on_device(node)) {
        graph.set_input(node, i, copy_of(input, &node));
      }
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    Value* output = graph.outputs()[i].value;
    if (lies_on_device(*output)) graph.set_output(i, copy_of(output, nullptr));
  }
}

}  // namespace sprat::gpu
