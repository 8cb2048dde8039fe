// Tensors as TVM saves them, in a .params file and among a Relax executable's constants.
#pragma once

#include <string>

#include "core/shape.h"
#include "formats/compiled/cursor.h"

namespace sprat::compiled {

struct SavedTensor {
  std::string name;
  DType dtype;  // Undefined if Sprat has no such type.
  Shape shape;
  std::string_view elements;
};

SavedTensor read_tensor(Cursor& cursor);
DType read_dtype(Cursor& cursor);

std::vector<SavedTensor> read_parameters(std::string_view file);

}  // namespace sprat::compiled
