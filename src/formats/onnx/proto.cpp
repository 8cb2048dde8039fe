// The numbers in each switch are the field numbers of onnx-ml.proto.
#include "formats/onnx/proto.h"

#include "core/keyed_hash.h"
#include "core/limits.h"
#include "formats/onnx/fields.h"

namespace sprat::onnx {
namespace {

std::string_view short_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void parse_entry(std::string_view message, StringMap& map) {
  std::string_view key;
  std::string_view value;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) key = field.bytes();
    if (field.number() == 2) value = field.bytes();
  }
  map[key] = value;
}

void parse_sizes(Fields& field, Shape& shape) {
  field.each<int64_t>([&](int64_t size) {
    if (size < 0) fail(Fault::kModel, "a tensor has an axis of size {}", size);
    shape.push_back(size);
    limits::check_rank(shape.size());
  });
}

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor{.message = message};
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: parse_sizes(field, tensor.shape); break;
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

TensorProto parse_sparse_tensor(std::string_view message) {
  TensorProto tensor{.message = message, .sparse = std::vector<TensorProto>(2)};
  for (Fields field(message); field.next();) {
    if (field.number() == 1) tensor.sparse[0] = parse_tensor(field.bytes());
    if (field.number() == 2) tensor.sparse[1] = parse_tensor(field.bytes());
    if (field.number() == 3) parse_sizes(field, tensor.shape);
  }
  tensor.name = tensor.sparse[0].name;
  tensor.dtype = tensor.sparse[0].dtype;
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
    limits::check_rank(axes.size());
  }
  return axes;
}

void parse_tensor_type(std::string_view message, Spec& spec) {
  for (Fields field(message); field.next();) {
    if (field.number() == 1) spec.dtype = static_cast<DType>(field.scalar());
    if (field.number() == 2) spec.axes = parse_axes(field.bytes());
  }
}

void parse_type(std::string_view message, ValueInfoProto& info, int depth);

// A map has its key type in field 1 and its value type in 2; the others, their item type in 1.
void parse_container(std::string_view message, ValueKind kind, ValueInfoProto& info, int depth) {
  const bool is_map = kind == ValueKind::kMap;
  ValueInfoProto element;
  for (Fields field(message); field.next();) {
    if (is_map && field.number() == 1) info.spec.dtype = static_cast<DType>(field.scalar());
    if (field.number() == (is_map ? 2 : 1)) parse_type(field.bytes(), element, depth + 1);
  }
  info.spec.kind = kind;
  info.spec.element = std::make_shared<const Spec>(std::move(element.spec));
  info.exotic_kind = element.exotic_kind;
}

void parse_type(std::string_view message, ValueInfoProto& info, int depth) {
  if (depth > limits::kNesting) {
    fail(Fault::kLimit, "types are nested more than {} deep", limits::kNesting);
  }
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: parse_tensor_type(field.bytes(), info.spec); break;
      case 4: parse_container(field.bytes(), ValueKind::kSequence, info, depth); break;
      case 5: parse_container(field.bytes(), ValueKind::kMap, info, depth); break;
      case 7: info.exotic_kind = "opaque"; break;
      case 8: info.exotic_kind = "sparse"; break;
      case 9: parse_container(field.bytes(), ValueKind::kOptional, info, depth); break;
      default: break;
    }
  }
}

// All that Sprat needs of a type attribute is the element type of the tensors within.
int64_t parse_element_type(std::string_view message) {
  ValueInfoProto info;
  parse_type(message, info, 0);
  const Spec* spec = &info.spec;
  while (spec->element) spec = spec->element.get();
  return static_cast<int64_t>(spec->dtype);
}

ValueInfoProto parse_value_info(std::string_view message) {
  ValueInfoProto info;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) info.spec.name = field.bytes();
    if (field.number() == 2) parse_type(field.bytes(), info, 0);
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
      case 14: result.ints.push_back(parse_element_type(field.bytes())); break;
      case 20: result.type = static_cast<AttributeProto::Type>(field.scalar()); break;
      case 21: result.reference = field.bytes(); break;
      case 22: result.tensors.push_back(parse_sparse_tensor(field.bytes())); break;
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
      case 8: node.overload = field.bytes(); break;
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
      case 2: graph.name = field.bytes(); break;
      case 5: graph.initializers.push_back(parse_tensor(field.bytes())); break;
      case 10: graph.doc_string = field.bytes(); break;
      case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
      case 15: graph.initializers.push_back(parse_sparse_tensor(field.bytes())); break;
      default: break;
    }
  }
  KeyedSet<std::string_view> weights;
  for (const TensorProto& tensor : graph.initializers) weights.insert(tensor.name);
  std::erase_if(graph.inputs,
                [&](const ValueInfoProto& input) { return weights.contains(input.spec.name); });
  return graph;
}

void parse_opset(std::string_view message, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) domain = short_domain(field.bytes());
    if (field.number() == 2) version = field.scalar();
  }
  // Where a domain is named twice, nodes bind to its highest version.
  opsets[domain] = std::max(opsets[domain], version);
}

void parse_function(std::string_view message, ModelProto& model) {
  FunctionProto function;
  FunctionId id;
  auto& [domain, name, overload] = id;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case 1: name = field.bytes(); break;
      case 4: function.inputs.push_back(field.bytes()); break;
      case 5: function.outputs.push_back(field.bytes()); break;
      case 7: function.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case 9: parse_opset(field.bytes(), function.opsets); break;
      case 10: domain = short_domain(field.bytes()); break;
      case 11: function.defaults.push_back(parse_attribute(field.bytes(), 0)); break;
      case 13: overload = field.bytes(); break;
      default: break;
    }
  }
  if (!model.functions.try_emplace(id, std::move(function)).second) {
    fail(Fault::kModel, "function \"{}\" is defined twice", name);
  }
}

}  // namespace

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for (Fields field(bytes); field.next();) {
    switch (field.number()) {
      case 2: model.producer_name = field.bytes(); break;
      case 3: model.producer_version = field.bytes(); break;
      case 4: model.domain = field.bytes(); break;
      case 5: model.version = field.scalar(); break;
      case 6: model.doc_string = field.bytes(); break;
      case 7:
        if (model.graph) fail(Fault::kModel, "it holds more than one graph");
        model.graph = parse_graph(field.bytes(), 0);
        break;
      case 8: parse_opset(field.bytes(), model.opsets); break;
      case 14: parse_entry(field.bytes(), model.metadata); break;
      case 25: parse_function(field.bytes(), model); break;
      default: break;
    }
  }
  return model;
}

}  // namespace sprat::onnx
