// Element types as TVM spells them, in DLPack's codes and in text.
#pragma once

#include <dlpack/dlpack.h>

#include <string_view>

#include "core/dtype.h"

namespace sprat::foreign::tvm {

// Each is a model error for a type that Sprat cannot hand over.
DType dtype_of(DLDataType type);
DType dtype_named(std::string_view name);

DLDataType to_dlpack(DType dtype);

// Before Relax, a boolean was an unsigned integer of one bit, though it too took a byte.
inline constexpr DLDataType kOldBoolean{kDLUInt, 1, 1};

}  // namespace sprat::foreign::tvm
