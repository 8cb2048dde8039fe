#include "formats/onnx/part.h"

#include "core/keyed_hash.h"
#include "formats/onnx/order.h"
#include "formats/outputs.h"

namespace sprat::onnx {
namespace {

std::vector<ValueInfoProto> declare(const GraphProto& graph, std::span<const std::string> names) {
  KeyedMap<std::string_view, const ValueInfoProto*> declared;
  for (const auto* ports : {&graph.outputs, &graph.inputs}) {
    for (const ValueInfoProto& port : *ports) declared.try_emplace(port.spec.name, &port);
  }
  std::vector<ValueInfoProto> outputs;
  for (const std::string& name : names) {
    const auto found = declared.find(name);
    outputs.push_back(found != declared.end() ? *found->second : ValueInfoProto{{name}, {}});
  }
  return outputs;
}

}  // namespace

std::vector<std::string_view> tensors_of(const GraphProto& graph) {
  std::vector<std::string_view> names;
  for (const ValueInfoProto& input : graph.inputs) names.push_back(input.spec.name);
  for (const TensorProto& tensor : graph.initializers) names.push_back(tensor.name);
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view output : node.outputs) {
      if (!output.empty()) names.push_back(output);
    }
  }
  return names;
}

GraphProto part_of(const GraphProto& graph, std::span<const std::string> outputs) {
  check_tensor_names(outputs, tensors_of(graph));
  GraphProto part;
  part.inputs = graph.inputs;
  part.outputs = declare(graph, outputs);

  KeyedSet<std::string_view> needed(outputs.begin(), outputs.end());
  const auto is_needed = [&](std::string_view name) {
    return !name.empty() && needed.contains(name);
  };
  const std::vector<const NodeProto*> order = running_order(graph);
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const NodeProto& node = **next;
    if (std::none_of(node.outputs.begin(), node.outputs.end(), is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.insert(node.captures.begin(), node.captures.end());
    part.nodes.push_back(node);
  }
  std::reverse(part.nodes.begin(), part.nodes.end());
  for (const TensorProto& tensor : graph.initializers) {
    if (is_needed(tensor.name)) part.initializers.push_back(tensor);
  }
  return part;
}

}  // namespace sprat::onnx
