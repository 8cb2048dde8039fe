#pragma once

#include "kernels/arguments.h"

namespace sprat::cpu {

// Kernels::gather_patches for bytes. The padding is `zero_point`, and so is the rest of each patch,
// up to `depth`.
void gather_bytes(const kernels::Sweep& sweep, const uint8_t* images, int64_t channels,
                  uint8_t zero_point, kernels::Range pixels, uint8_t* patches, int64_t depth);

}  // namespace sprat::cpu
