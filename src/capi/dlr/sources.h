// DLR's ways of naming a model and a device.
#pragma once

#include "array.h"

namespace sprat::dlr {

inline SourceOptions consent(int hexagon_debug_level = 0) {
  return {.allow_native_code = true, .hexagon_debug_level = hexagon_debug_level};
}

// Files and folders, joined by colons.
Source open(const std::string& paths, const SourceOptions& options);

Source open(std::span<const DLRModelElem> elements);

std::string device_name(int type, int index);

// The one that the .meta file names.
int device_type(const Source& source);

}  // namespace sprat::dlr
