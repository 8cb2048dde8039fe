#include "sources.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <sstream>

namespace sprat::dlr {
namespace {

namespace fs = std::filesystem;

// In the order of DLRModelElemType.
constexpr std::array kRoles{"the_hexagon_model.so", "the.meta", "the.json", "the.so",
                            "the.params",           "the.ro"};

sprat_part part_of(const DLRModelElem& element) {
  const auto role = static_cast<size_t>(element.type);
  if (element.type == TF2_SAVED_MODEL) fail("a TensorFlow model is not supported; export to ONNX");
  if (role >= kRoles.size()) fail("there is no type of model element {}", role);
  if (element.path != nullptr) return {kRoles[role], element.path};
  if (element.type == TVM_LIB || element.type == HEXAGON_LIB)
    fail("a library must be a file's path");
  const auto* data = &required(static_cast<const char*>(element.data), "elements[].data");
  const bool is_text = element.type == TVM_GRAPH || element.type == NEO_METADATA;
  return {kRoles[role], nullptr, data, is_text ? std::strlen(data) : element.data_size};
}

}  // namespace

Source open(const std::string& paths, const SourceOptions& options) {
  std::vector<std::string> list;
  std::error_code absent;
  if (paths.find(':') == std::string::npos || fs::exists(paths, absent)) {
    if (!paths.ends_with("_hexagon_model.so")) return Source(fs::path(paths), options);
    // DLR reads the .meta file beside a Hexagon model.
    list = {paths};
    for (const fs::path& file : fs::directory_iterator(fs::absolute(paths).parent_path(), absent)) {
      if (file.extension() == ".meta" && file.filename().string()[0] != '.') list.push_back(file);
    }
  } else {
    std::istringstream stream(paths);
    for (std::string path; std::getline(stream, path, ':');) {
      if (!path.empty()) list.push_back(path);
    }
  }
  std::vector<sprat_part> parts;
  parts.reserve(list.size());
  for (const std::string& path : list) parts.push_back({nullptr, path.c_str()});
  return Source(parts, options);
}

Source open(std::span<const DLRModelElem> elements) {
  std::vector<sprat_part> parts;
  for (const DLRModelElem& element : elements) {
    const bool is_blank = element.path == nullptr && element.data == nullptr;
    if (element.type != NEO_METADATA || !is_blank) parts.push_back(part_of(element));
  }
  return Source(parts, consent());
}

std::string device_name(int type, int index) {
  if (type == kDLCPU) return "cpu";
  if (type == kDLCUDA) return fmt::format("cuda:{}", index);
  if (type == kDLOpenCL) return fmt::format("opencl:{}", index);
  fail("there is no device type {}; 1 is the CPU, 2 is CUDA and 4 is OpenCL", type);
}

int device_type(const Source& source) {
  const std::string name = nlohmann::json::parse(source.inspect())
                               .at("metadata")
                               .value("Requirements.TargetDeviceType", "");
  if (name == "cpu") return kDLCPU;
  if (name == "gpu") return kDLCUDA;
  if (name == "opencl") return kDLOpenCL;
  if (name.empty()) fail("the model has no .meta file that gives Requirements.TargetDeviceType");
  fail("the model's .meta file names the unknown device \"{}\"", name);
}

}  // namespace sprat::dlr
