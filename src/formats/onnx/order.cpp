#include "formats/onnx/order.h"

#include "core/keyed_hash.h"

namespace sprat::onnx {

std::vector<std::string_view> find_captures(GraphProto& graph) {
  KeyedSet<std::string_view> seen{""};
  for (const ValueInfoProto& input : graph.inputs) seen.insert(input.spec.name);
  for (const TensorProto& tensor : graph.initializers) seen.insert(tensor.name);
  for (const NodeProto& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());

  std::vector<std::string_view> outside;
  const auto use = [&](std::string_view name) {
    if (seen.insert(name).second) outside.push_back(name);
  };
  for (NodeProto& node : graph.nodes) {
    KeyedSet<std::string_view> captured;
    for (AttributeProto& attribute : node.attributes) {
      for (GraphProto& child : attribute.graphs) {
        for (const std::string_view name : find_captures(child)) {
          if (captured.insert(name).second) node.captures.push_back(name);
        }
      }
    }
    for (const std::string_view name : node.inputs) use(name);
    for (const std::string_view name : node.captures) use(name);
  }
  for (const ValueInfoProto& output : graph.outputs) use(output.spec.name);
  return outside;
}

std::vector<const NodeProto*> running_order(const GraphProto& graph) {
  KeyedMap<std::string_view, size_t> producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view output : graph.nodes[i].outputs) {
      if (!output.empty()) producers.try_emplace(output, i);
    }
  }
  // A node that defines one of these again is an error of its own, not a cycle.
  for (const ValueInfoProto& input : graph.inputs) producers.erase(input.spec.name);
  for (const TensorProto& tensor : graph.initializers) producers.erase(tensor.name);

  enum class State : uint8_t { kUnseen, kWaiting, kPlaced };
  struct Visit {
    size_t node;
    size_t next_input;
  };
  std::vector<State> states(graph.nodes.size(), State::kUnseen);
  std::vector<const NodeProto*> order;
  // A stack of our own, since a chain of nodes can be longer than the call stack allows.
  std::vector<Visit> stack;
  const auto enter = [&](size_t node) {
    if (states[node] != State::kUnseen) return;
    states[node] = State::kWaiting;
    stack.push_back({node, 0});
  };
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    for (enter(root); !stack.empty();) {
      Visit& visit = stack.back();
      const NodeProto& node = graph.nodes[visit.node];
      if (visit.next_input == node.inputs.size() + node.captures.size()) {
        states[visit.node] = State::kPlaced;
        order.push_back(&node);
        stack.pop_back();
        continue;
      }
      const size_t next = visit.next_input++;
      const auto producer = producers.find(
          next < node.inputs.size() ? node.inputs[next] : node.captures[next - node.inputs.size()]);
      if (producer == producers.end()) continue;
      if (states[producer->second] == State::kWaiting) {
        fail(Fault::kModel, "the graph has a cycle: tensor \"{}\" depends on itself",
             producer->first);
      }
      enter(producer->second);
    }
  }
  return order;
}

}  // namespace sprat::onnx
