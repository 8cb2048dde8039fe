// The parts of onnx-ml.proto that Sprat uses, as views of the file's bytes.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/shape.h"
#include "graph/spec.h"

namespace sprat::onnx {

using StringMap = std::map<std::string_view, std::string_view>;
using Opsets = std::map<std::string_view, int64_t>;  // By domain.

struct TensorProto {
  std::string_view name;
  DType dtype = DType::kUndefined;
  Shape shape;  // No size is negative.

  // The elements are in another file, in `raw_data`, or else in a typed field of `message`.
  bool is_external = false;
  StringMap external_data;
  std::optional<std::string_view> raw_data;
  std::string_view message;

  // Or the tensor is sparse, and these are its values and their indices.
  std::vector<TensorProto> sparse = {};
};

struct GraphProto;

struct AttributeProto {
  enum class Type : int64_t {
    kUndefined,
    kFloat,
    kInt,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kInts,
    kStrings,
    kSparseTensor = 11,
    kType = 13,
  };

  // A single value is the last of its list. Writers may leave out a zero or an empty string.
  std::string_view name;
  Type type = Type::kUndefined;
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::vector<std::string_view> strings;
  std::vector<TensorProto> tensors;
  std::vector<GraphProto> graphs;
  std::string_view reference;  // In a function, the caller's attribute that gives the value.
};

struct NodeProto {
  std::string_view name;
  std::string_view domain;  // Empty for ONNX's own.
  std::string_view op_type;
  std::string_view overload;
  int64_t opset = 0;  // Of its domain; 0 if the file names none.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
  std::vector<std::string_view> captures;  // What its graphs use from outside themselves.

  bool is(std::string_view op) const { return domain.empty() && op_type == op; }

  // What messages call the node: its name, or else its first output's.
  std::string_view origin() const { return name.empty() && !outputs.empty() ? outputs[0] : name; }
};

struct ValueInfoProto {
  Spec spec;
  std::string_view exotic_kind;  // Set for a kind of value that a Spec cannot describe.
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;  // Without the weights that old exporters list here too.
  std::vector<ValueInfoProto> outputs;
  std::string_view name;
  std::string_view doc_string;
};

struct FunctionProto {
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> defaults;
  std::vector<NodeProto> nodes;
  Opsets opsets;
};

// Domain, name and overload.
using FunctionId = std::tuple<std::string_view, std::string_view, std::string_view>;

struct ModelProto {
  std::string_view producer_name;
  std::string_view producer_version;
  std::string_view domain;
  int64_t version = 0;
  std::string_view doc_string;
  Opsets opsets;
  StringMap metadata;
  std::optional<GraphProto> graph;
  std::map<FunctionId, FunctionProto> functions;
  std::list<std::string> new_names;  // Of what was in a function before it was inlined.
};

// Throws an Error or a protozero::exception if the bytes are malformed.
// The nodes have no opsets or captures yet.
ModelProto parse_model(std::string_view bytes);

}  // namespace sprat::onnx
