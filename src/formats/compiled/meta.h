// The .meta file that SageMaker Neo writes beside a compiled model.
#pragma once

#include <map>

#include "foreign/callee.h"
#include "formats/bytes.h"

namespace sprat::compiled {

struct Meta {
  std::map<std::string, std::string> fields;  // Under names such as "Model.Inputs.0.name".
  std::string device;                         // As the file names it; empty if it does not.
  foreign::Signature declared;
  std::string unknown_type;  // One that was left undefined in `declared`.
  bool zeros_are_missing = false;
  bool has_data_transform = false;

  // Names the outputs, and fills in the types and shapes that a library does not give.
  void apply(foreign::Signature& signature) const;
};

Meta read_meta(const SourceBytes& file);

// Sprat's name for a .meta file's device.
inline std::string kind_of_device(const std::string& name) { return name == "gpu" ? "cuda" : name; }

}  // namespace sprat::compiled
