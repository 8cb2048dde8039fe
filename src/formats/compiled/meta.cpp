#include "formats/compiled/meta.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/limits.h"
#include "foreign/tvm/types.h"

namespace sprat::compiled {
namespace {

using Json = nlohmann::json;

// A list of numbers, such as a shape, stays in one piece.
void flatten(const Json& value, const std::string& name, int depth,
             std::map<std::string, std::string>& fields) {
  constexpr size_t kLongestName = 1024;  // Each field below repeats it.
  if (depth > limits::kNesting) {
    fail(Fault::kLimit, "it is nested more than {} deep", limits::kNesting);
  }
  if (name.size() > kLongestName) {
    fail(Fault::kLimit, "the name of a field is longer than {} bytes", kLongestName);
  }
  const auto is_structured = [](const Json& item) { return item.is_structured(); };
  if (value.is_object() || (value.is_array() && std::ranges::any_of(value, is_structured))) {
    for (const auto& item : value.items()) {
      flatten(item.value(), name.empty() ? item.key() : name + "." + item.key(), depth + 1, fields);
    }
  } else {
    fields[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

// Null if it is absent.
const Json& field(const Json& object, const char* name) {
  static const Json& kAbsent = *new Json;
  return object.is_object() && object.contains(name) ? object.at(name) : kAbsent;
}

Spec spec_of(const Json& entry, Meta& meta) {
  Spec spec{entry.value("name", "")};
  if (const Json& dtype = field(entry, "dtype"); !dtype.is_null()) {
    try {
      spec.dtype = foreign::tvm::dtype_named(dtype.get<std::string>());
    } catch (const Error&) {
      meta.unknown_type = dtype;
    }
  }
  if (const Json& shape = field(entry, "shape"); shape.is_array()) {
    limits::check_rank(shape.size());
    spec.axes.emplace(shape.size());
    for (size_t i = 0; i < shape.size(); ++i) {
      const int64_t size = shape[i].is_number_integer() ? shape[i].get<int64_t>() : -1;
      if (size >= 0) (*spec.axes)[i].size = size;
    }
  }
  return spec;
}

Meta meta_of(const Json& root) {
  if (!root.is_object()) fail(Fault::kModel, "it is not a JSON object");
  Meta meta;
  flatten(root, "", 0, meta.fields);
  const Json& device = field(field(root, "Requirements"), "TargetDeviceType");
  if (device == "cpu" || device == "gpu" || device == "opencl") {
    meta.device = device;
  } else if (!device.is_null()) {
    fail(Fault::kModel, "TargetDeviceType is {}, but must be cpu, gpu or opencl", device.dump());
  }
  const Json& model = field(root, "Model");
  for (const Json& entry : field(model, "Inputs")) {
    meta.declared.inputs.push_back(spec_of(entry, meta));
  }
  for (const Json& entry : field(model, "Outputs")) {
    meta.declared.outputs.push_back(spec_of(entry, meta));
  }
  const Json& sparse = field(model, "SparseInput");
  meta.zeros_are_missing = sparse == "1" || sparse == 1 || sparse == true;
  if (!meta.zeros_are_missing && !sparse.is_null() && sparse != "0" && sparse != 0 &&
      sparse != false) {
    fail(Fault::kModel, R"(SparseInput is {}, but must be "0" or "1")", sparse.dump());
  }
  meta.has_data_transform = !field(root, "DataTransform").empty();
  return meta;
}

void fill(Spec& spec, const Spec& declared) {
  if (spec.dtype == DType::kUndefined) spec.dtype = declared.dtype;
  if (!spec.axes) spec.axes = declared.axes;
}

}  // namespace

void Meta::apply(foreign::Signature& signature) const {
  std::map<std::string_view, const Spec*> by_name;
  for (const Spec& spec : declared.inputs) by_name[spec.name] = &spec;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (const auto found = by_name.find(signature.inputs[i].name); found != by_name.end()) {
      fill(signature.inputs[i], *found->second);
    } else if (declared.inputs.size() == signature.inputs.size()) {
      fill(signature.inputs[i], declared.inputs[i]);
    }
  }
  if (declared.outputs.empty()) return;
  if (declared.outputs.size() != signature.outputs.size()) {
    fail(Fault::kModel, "its .meta file lists {} outputs, but the model has {}",
         declared.outputs.size(), signature.outputs.size());
  }
  std::set<std::string_view> names;
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    Spec& output = signature.outputs[i];
    fill(output, declared.outputs[i]);
    if (!declared.outputs[i].name.empty()) output.name = declared.outputs[i].name;
    if (!names.insert(output.name).second) {
      fail(Fault::kModel, "its .meta file names two outputs \"{}\"", output.name);
    }
  }
}

Meta read_meta(const SourceBytes& file) {
  if (file.view().empty()) return {};
  try {
    return meta_of(Json::parse(file.view()));
  } catch (const Json::exception& error) {
    fail(Fault::kModel, "{} is not a valid .meta file: {}", file.label(), error.what());
  } catch (const Error& error) {
    fail(error.fault(), "{} is not a valid .meta file: {}", file.label(), error.what());
  }
}

}  // namespace sprat::compiled
