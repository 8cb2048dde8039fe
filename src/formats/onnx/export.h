// Writing a model again as an ONNX file, for another runtime.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "formats/onnx/external_data.h"

namespace sprat::onnx {

struct ExportWishes {
  std::span<const Spec> inputs;          // Tensors, with the sizes to declare.
  std::span<const std::string> outputs;  // Empty for the file's own.
};

struct Export {
  std::string bytes;
  std::set<std::string, std::less<>> inputs;  // Those that are needed. The others are left out.
  std::map<std::string, std::shared_ptr<const os::MappedFile>> external_data;  // By location.
  bool is_quantised = false;
};

// What a Source of this format also is.
class Exportable {
 public:
  virtual ~Exportable() = default;
  virtual Export export_part(const ExportWishes& wishes) const = 0;
};

// `graph` is the parsed graph of `file`.
Export export_part(std::string_view file, const GraphProto& graph, const DataFolders& folders,
                   const ExportWishes& wishes);

}  // namespace sprat::onnx
