// A model as a graph of one node, which calls ONNX Runtime.
#pragma once

#include "runtime/model.h"

namespace sprat {

// For options whose placement names a provider. Adds to that all that does not run as asked.
Graph hand_over(const Source& source, const foreign::ort::Runtime& runtime,
                const Allocator& allocator, ModelOptions& options);

}  // namespace sprat
