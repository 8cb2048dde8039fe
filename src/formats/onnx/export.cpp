// Fields are copied as they are, so that nothing is lost that Sprat's own reader passes over. Their
// numbers are those of onnx.proto.
#include "formats/onnx/export.h"

#include <algorithm>
#include <functional>
#include <protozero/pbf_writer.hpp>

#include "core/keyed_hash.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/part.h"

namespace sprat::onnx {
namespace {

using Names = KeyedSet<std::string_view>;
using Writer = protozero::pbf_writer;

enum GraphField : uint32_t { kNode = 1, kWeight = 5, kInput = 11, kOutput = 12 };

// Calls keep(number, content) for each field, and returns those for which it is true.
template <class Keep>
std::string fields_of(std::string_view message, const Keep& keep) {
  std::string kept;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* begin = message.data(); reader.next(); begin = reader.data().data()) {
    const uint32_t number = reader.tag();
    protozero::data_view content;
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      content = reader.get_view();
    } else {
      reader.skip();
    }
    if (keep(number, std::string_view(content.data(), content.size()))) {
      kept.append(begin, reader.data().data());
    }
  }
  return kept;
}

// Whether the message has one of the names in that field.
bool names_any(std::string_view message, uint32_t number, const Names& names) {
  for (Fields field(message); field.next();) {
    if (field.number() == number && names.contains(field.bytes())) return true;
  }
  return false;
}

// With its name alone if its type is not known.
void declare(Writer& graph, GraphField role, const Spec& spec) {
  Writer value(graph, role);
  value.add_string(1, spec.name);
  if (spec.kind != ValueKind::kTensor || spec.dtype == DType::kUndefined) return;
  Writer type(value, 2);
  Writer tensor(type, 1);
  tensor.add_int32(1, static_cast<int32_t>(spec.dtype));
  if (!spec.axes) return;
  // A nested writer would drop a message that stays empty, as a scalar's shape does.
  std::string shape;
  for (const AxisSpec& axis : *spec.axes) {
    std::string dim;
    if (axis.size) {
      Writer(dim).add_int64(1, *axis.size);
    } else if (!axis.symbol.empty()) {
      Writer(dim).add_string(2, axis.symbol);
    }
    Writer(shape).add_message(1, dim);
  }
  tensor.add_message(2, shape);
}

// Another runtime would look for such a tensor's file in the working folder.
void refuse_inner_external_data(const GraphProto& graph) {
  const auto check = [](const std::vector<TensorProto>& tensors) {
    for (const TensorProto& tensor : tensors) {
      const auto is_external = std::mem_fn(&TensorProto::is_external);
      if (tensor.is_external ||
          std::any_of(tensor.sparse.begin(), tensor.sparse.end(), is_external)) {
        fail(Fault::kDevice, "it takes external data only for the main graph's dense weights");
      }
    }
  };
  for (const TensorProto& weight : graph.initializers) check(weight.sparse);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      check(attribute.tensors);
      for (const GraphProto& child : attribute.graphs) {
        check(child.initializers);
        refuse_inner_external_data(child);
      }
    }
  }
}

void map_external_data(const GraphProto& graph, const DataFolders& folders, Export& result) {
  refuse_inner_external_data(graph);
  for (const TensorProto& weight : graph.initializers) {
    const auto location = weight.external_data.find("location");
    if (!weight.is_external || location == weight.external_data.end()) continue;
    auto& file = result.external_data[std::string(location->second)];
    if (!file)
      file = std::make_shared<os::MappedFile>(ExternalData(folders).resolve(location->second));
  }
}

}  // namespace

Export export_part(std::string_view file, const GraphProto& graph, const DataFolders& folders,
                   const ExportWishes& wishes) {
  std::vector<std::string> outputs(wishes.outputs.begin(), wishes.outputs.end());
  if (outputs.empty()) {
    for (const ValueInfoProto& output : graph.outputs) outputs.push_back(output.spec.name);
  }
  const GraphProto part = part_of(graph, outputs);
  Export result;
  map_external_data(part, folders, result);
  Names read(outputs.begin(), outputs.end());
  Names written;
  for (const NodeProto& node : part.nodes) {
    read.insert(node.inputs.begin(), node.inputs.end());
    read.insert(node.captures.begin(), node.captures.end());
    written.insert(node.outputs.begin(), node.outputs.end());
    result.is_quantised |= node.is("DequantizeLinear");
  }
  written.erase("");

  std::string body;
  result.bytes = fields_of(file, [&](uint32_t number, std::string_view content) {
    if (number != 7) return true;
    body = fields_of(content, [&](uint32_t field, std::string_view item) {
      if (field == kNode) return names_any(item, 2, written);
      if (field == kWeight) return names_any(item, 8, read);
      return field != kInput && field != kOutput;
    });
    return false;
  });
  Writer ports(body);
  for (const Spec& input : wishes.inputs) {
    if (!read.contains(input.name)) continue;
    result.inputs.insert(input.name);
    declare(ports, kInput, input);
  }
  for (const ValueInfoProto& output : part.outputs) declare(ports, kOutput, output.spec);
  Writer(result.bytes).add_message(7, body);
  return result;
}

}  // namespace sprat::onnx
