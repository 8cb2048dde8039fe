#include "formats/onnx/copy_size.h"

#include "core/limits.h"

namespace sprat::onnx {
namespace {

// Its elements are read once, and shared by all copies.
size_t tensor_size(const TensorProto& tensor) {
  constexpr size_t kEntryBytes = 64;
  size_t size = sizeof(tensor) + tensor.name.size() + std::span(tensor.shape).size_bytes();
  for (const auto& [key, value] : tensor.external_data) {
    size += kEntryBytes + key.size() + value.size();
  }
  for (const TensorProto& part : tensor.sparse) size += tensor_size(part);
  return size;
}

size_t spec_size(const Spec& spec) {
  size_t size = sizeof(spec) + spec.name.size();
  if (!spec.axes) return size;
  for (const AxisSpec& axis : *spec.axes) size += sizeof(axis) + axis.symbol.size();
  return size;
}

size_t graph_size(const GraphProto& graph, int depth) {
  size_t size = sizeof(graph);
  for (const TensorProto& tensor : graph.initializers) size += tensor_size(tensor);
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const ValueInfoProto& port : *ports) size += spec_size(port.spec);
  }
  for (const NodeProto& node : graph.nodes) size += copy_size(node, depth);
  return size;
}

}  // namespace

void check_depth(int depth) {
  if (depth <= limits::kNesting) return;
  fail(Fault::kLimit, "a function calls itself, or calls and graphs are nested more than {} deep",
       limits::kNesting);
}

size_t copy_size(std::span<const std::string_view> texts) {
  size_t size = 0;
  for (const std::string_view text : texts) size += sizeof(std::string) + text.size();
  return size;
}

size_t copy_size(const AttributeProto& attribute, int depth) {
  check_depth(depth);
  size_t size = sizeof(attribute) + attribute.name.size() + attribute.reference.size() +
                std::span(attribute.floats).size_bytes() + std::span(attribute.ints).size_bytes() +
                copy_size(attribute.strings);
  for (const TensorProto& tensor : attribute.tensors) size += tensor_size(tensor);
  for (const GraphProto& graph : attribute.graphs) size += graph_size(graph, depth + 1);
  return size;
}

size_t copy_size(const NodeProto& node, int depth) {
  size_t size = sizeof(node) + node.domain.size() + node.op_type.size() + node.overload.size() +
                copy_size(node.inputs) + copy_size(node.outputs);
  for (const AttributeProto& attribute : node.attributes) size += copy_size(attribute, depth);
  return size;
}

}  // namespace sprat::onnx
