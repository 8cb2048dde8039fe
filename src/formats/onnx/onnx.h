#pragma once

#include "formats/bytes.h"
#include "formats/source.h"

namespace sprat::onnx {

// A model error, with the cause, unless the bytes are a well-formed ONNX file.
std::unique_ptr<Source> open(SourceBytes bytes, const SourceOptions& options);

}  // namespace sprat::onnx
