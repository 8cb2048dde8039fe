// The numbers in each switch are the field numbers of onnx-ml.proto.
#include "formats/onnx/proto.h"

#include <unordered_set>

#include "core/limits.h"
#include "formats/onnx/fields.h"

namespace sprat::onnx {
namespace {

std::string_view short_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void check_rank(size_t rank) {
  if (rank > limits::kRank) fail(Fault::kLimit, "a tensor has more than {} axes", limits::kRank);
}

void parse_entry(std::string_view message, StringMap& map) {
  std::string_view key;
  std::string_view value;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) key = field.bytes();
    if (field.number() == 2) value = field.bytes();
  }
  map[key] = value;
}

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor{.message = message};
  const auto add_axis = [&](int64_t size) {
    if (size < 0) fail(Fault::kModel, "a tensor has an axis of size {}", size);
    tensor.shape.push_back(size);
    check_rank(tensor.shape.size());
  };
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: field.each<int64_t>(add_axis); break;
      case 2: tensor.dtype = static_cast<DType>(field.scalar()); break;
      case 8: tensor.name = field.bytes(); break;
      case 9: tensor.raw_data = field.bytes(); break;
      case 13: parse_entry(field.bytes(), tensor.external_data); break;
      case 14: tensor.is_external = field.scalar() == 1; break;
      default: break;
    }
  }
  return tensor;
}

AxisSpec parse_axis(std::string_view message) {
  AxisSpec axis;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) axis.size = field.scalar();
    if (field.number() == 2) axis.symbol = field.bytes();
  }
  // Some exporters write -1 for a size that varies.
  if (axis.size.value_or(0) < 0) axis.size.reset();
  return axis;
}

std::vector<AxisSpec> parse_axes(std::string_view message) {
  std::vector<AxisSpec> axes;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) axes.push_back(parse_axis(field.bytes()));
    check_rank(axes.size());
  }
  return axes;
}

void parse_tensor_type(std::string_view message, Spec& spec) {
  for (Fields field(message); field.next();) {
    if (field.number() == 1) spec.dtype = static_cast<DType>(field.scalar());
    if (field.number() == 2) spec.axes = parse_axes(field.bytes());
  }
}

void parse_type(std::string_view message, ValueInfoProto& info) {
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: parse_tensor_type(field.bytes(), info.spec); break;
      case 4: info.spec.kind = ValueKind::kSequence; break;
      case 5: info.spec.kind = ValueKind::kMap; break;
      case 7: info.exotic_kind = "opaque"; break;
      case 8: info.exotic_kind = "sparse"; break;
      case 9: info.spec.kind = ValueKind::kOptional; break;
      default: break;
    }
  }
}

ValueInfoProto parse_value_info(std::string_view message) {
  ValueInfoProto info;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) info.spec.name = field.bytes();
    if (field.number() == 2) parse_type(field.bytes(), info);
  }
  return info;
}

GraphProto parse_graph(std::string_view message, int depth);

AttributeProto parse_attribute(std::string_view message, int depth) {
  AttributeProto result;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: result.name = field.bytes(); break;
      case 2:
      case 7: field.each<float>([&](float number) { result.floats.push_back(number); }); break;
      case 3:
      case 8: field.each<int64_t>([&](int64_t number) { result.ints.push_back(number); }); break;
      case 4:
      case 9: result.strings.push_back(field.bytes()); break;
      case 5: result.tensors.push_back(parse_tensor(field.bytes())); break;
      case 6: result.graphs.push_back(parse_graph(field.bytes(), depth + 1)); break;
      case 20: result.type = static_cast<AttributeProto::Type>(field.scalar()); break;
      default: break;
    }
  }
  return result;
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.bytes()); break;
      case 2: node.outputs.push_back(field.bytes()); break;
      case 3: node.name = field.bytes(); break;
      case 4: node.op_type = field.bytes(); break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes(), depth)); break;
      case 7: node.domain = short_domain(field.bytes()); break;
      default: break;
    }
  }
  return node;
}

GraphProto parse_graph(std::string_view message, int depth) {
  if (depth > limits::kNesting) {
    fail(Fault::kLimit, "graphs are nested more than {} deep", limits::kNesting);
  }
  GraphProto graph;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(parse_node(field.bytes(), depth)); break;
      case 5: graph.initializers.push_back(parse_tensor(field.bytes())); break;
      case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
      case 15: ++graph.sparse_initializers; break;
      default: break;
    }
  }
  std::unordered_set<std::string_view> weights;
  for (const TensorProto& tensor : graph.initializers) weights.insert(tensor.name);
  std::erase_if(graph.inputs,
                [&](const ValueInfoProto& input) { return weights.contains(input.spec.name); });
  return graph;
}

void parse_opset(std::string_view message, ModelProto& model) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) domain = short_domain(field.bytes());
    if (field.number() == 2) version = field.scalar();
  }
  // Where a domain is named twice, nodes bind to its highest version.
  model.opsets[domain] = std::max(model.opset(domain), version);
}

}  // namespace

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 2: model.producer_name = field.bytes(); break;
      case 3: model.producer_version = field.bytes(); break;
      case 7:
        if (model.graph) fail(Fault::kModel, "it holds more than one graph");
        model.graph = parse_graph(field.bytes(), 0);
        break;
      case 8: parse_opset(field.bytes(), model); break;
      case 14: parse_entry(field.bytes(), model.metadata); break;
      default: break;
    }
  }
  return model;
}

}  // namespace sprat::onnx
