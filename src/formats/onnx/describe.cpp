#include "formats/onnx/describe.h"

#include <fmt/format.h>

#include <set>

#include "core/checked.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/opsets.h"
#include "formats/onnx/part.h"
#include "formats/onnx/plain_attributes.h"
#include "formats/onnx/tensor_reader.h"

namespace sprat::onnx {
namespace {

std::string full_name(const NodeProto& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

// Visits a graph and every graph inside it.
template <class Body>
void each_graph(const GraphProto& graph, const Body& body) {
  body(graph);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      for (const GraphProto& child : attribute.graphs) each_graph(child, body);
    }
  }
}

// Calls body(tensor, name) for what is stored in initialisers and in attributes.
template <class Body>
void each_tensor(const GraphProto& graph, const Body& body) {
  const auto visit = [&](const TensorProto& tensor, std::string_view name) {
    if (tensor.sparse.empty()) body(tensor, name);
    for (const TensorProto& part : tensor.sparse) body(part, name);
  };
  for (const TensorProto& tensor : graph.initializers) visit(tensor, tensor.name);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      for (const TensorProto& tensor : attribute.tensors) {
        visit(tensor, node.outputs.empty() ? node.name : node.outputs[0]);
      }
    }
  }
}

class Survey {
 public:
  Survey(const GraphProto& main, const OperatorTable& operators) : operators_(operators) {
    for (const ValueInfoProto& input : main.inputs) check_port(input, "input");
    for (const ValueInfoProto& output : main.outputs) check_port(output, "output");
    each_graph(main, [&](const GraphProto& graph) {
      for (const NodeProto& node : graph.nodes) check_node(node);
      each_tensor(graph, [&](const TensorProto& tensor, std::string_view name) {
        check_dtype(tensor.dtype, name);
      });
    });
  }

  std::vector<std::string> findings() const {
    std::vector<std::string> all;
    for (const auto& [what, count] : node_counts_) {
      all.push_back(fmt::format("{} ({} node{})", what, count, count == 1 ? "" : "s"));
    }
    for (const auto& [what, node] : first_of_value_) {
      all.push_back(fmt::format("node \"{}\" {}", node, what));
    }
    for (const auto& [dtype, tensor] : first_of_dtype_) {
      const std::string_view name = name_of(dtype);
      all.push_back(fmt::format("element type {} (as in tensor \"{}\")",
                                name == "unknown" ? fmt::to_string(static_cast<int>(dtype)) : name,
                                tensor));
    }
    all.insert(all.end(), others_.begin(), others_.end());
    return all;
  }

 private:
  void check_dtype(DType dtype, std::string_view tensor) {
    if (size_of(dtype) == 0) first_of_dtype_.try_emplace(dtype, tensor);
  }

  void check_port(const ValueInfoProto& port, std::string_view role) {
    const std::string& name = port.spec.name;
    if (!port.exotic_kind.empty()) {
      others_.insert(fmt::format("{} {} \"{}\"", port.exotic_kind, role, name));
      return;
    }
    for (const Spec* spec = &port.spec; spec != nullptr; spec = spec->element.get()) {
      // An output need not declare its type.
      const bool needs_type =
          role == "input" && (spec->kind == ValueKind::kTensor || spec->kind == ValueKind::kMap);
      if (needs_type || spec->dtype != DType::kUndefined) check_dtype(spec->dtype, name);
    }
  }

  void check_node(const NodeProto& node) {
    const int64_t opset = node.opset;
    if (node.domain.empty() && opset < kOldestOpset) {
      others_.insert(fmt::format("opset {} (the oldest supported is {})", opset, kOldestOpset));
      return;
    }
    const Operator* op = find_operator(node, operators_);
    if (op == nullptr) {
      ++node_counts_["operator " + full_name(node)];
      return;
    }
    for (const AttributeProto& attribute : node.attributes) {
      if (!knows_attribute(*op, node, opset, attribute.name)) {
        ++node_counts_[fmt::format("attribute \"{}\" of {}", attribute.name, full_name(node))];
      } else if (node.is("Cast") && attribute.name == "to" && !attribute.ints.empty()) {
        check_dtype(static_cast<DType>(attribute.ints.back()),
                    node.outputs.empty() ? node.name : node.outputs[0]);
      }
    }
    if (op->check != nullptr && !node.attributes.empty()) check_values(node, *op);
  }

  void check_values(const NodeProto& node, const Operator& op) {
    Attributes attributes;
    for (const AttributeProto& proto : node.attributes) {
      std::optional<Attribute> plain = plain_attribute(proto);
      if (!plain) return;  // Its type is wrong, which reading the node reports.
      attributes.set(proto.name, std::move(*plain));
    }
    try {
      op.check(attributes);
    } catch (const Error& error) {
      first_of_value_.try_emplace(fmt::format("({}): {}", full_name(node), error.what()),
                                  node.origin());
    }
  }

  const OperatorTable& operators_;
  std::map<std::string, int64_t> node_counts_;
  std::map<std::string, std::string_view> first_of_value_;
  std::map<DType, std::string_view> first_of_dtype_;
  std::set<std::string> others_;
};

void describe_values(const GraphProto& graph, Description& description) {
  for (const ValueInfoProto& input : graph.inputs) description.inputs.push_back(input.spec);
  for (const ValueInfoProto& output : graph.outputs) description.outputs.push_back(output.spec);
  for (const std::string_view name : tensors_of(graph)) description.tensors.emplace_back(name);
}

}  // namespace

std::vector<std::string> find_unsupported(const GraphProto& graph, const OperatorTable& operators) {
  return Survey(graph, operators).findings();
}

Description summarise(const ModelProto& model) {
  Description description{.format = "onnx", .producer = std::string(model.producer_name)};
  if (!model.producer_version.empty()) description.producer.append(" ") += model.producer_version;
  for (const auto& [domain, version] : model.opsets) {
    description.opsets.emplace(domain.empty() ? "ai.onnx" : domain, version);
  }
  for (const auto& [key, value] : model.metadata) description.metadata.emplace(key, value);
  description.header = {{"producer_name", std::string(model.producer_name)},
                        {"domain", std::string(model.domain)},
                        {"model_version", std::to_string(model.version)},
                        {"doc_string", std::string(model.doc_string)},
                        {"graph_name", std::string(model.graph->name)},
                        {"graph_doc_string", std::string(model.graph->doc_string)}};
  return description;
}

Description describe(const ModelProto& model, const OperatorTable& operators) {
  Description description = summarise(model);
  description.unsupported = find_unsupported(*model.graph, operators);
  describe_values(*model.graph, description);
  each_graph(*model.graph, [&](const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) ++description.operators[full_name(node)];
    each_tensor(graph, [&](const TensorProto& tensor, std::string_view /*name*/) {
      // Callers may look at these files, so a location that read() refuses is left out.
      const auto location = tensor.external_data.find("location");
      if (tensor.is_external && location != tensor.external_data.end() &&
          is_local(location->second)) {
        description.external_data.emplace(location->second);
      }
      const size_t bytes = tensor.raw_data ? tensor.raw_data->size() : stored_bytes(tensor);
      description.parameters = checked_add(description.parameters, element_count(tensor.shape));
      description.weight_bytes = checked_add(description.weight_bytes, static_cast<int64_t>(bytes));
    });
  });
  return description;
}

}  // namespace sprat::onnx
