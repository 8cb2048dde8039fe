// Kernels for tensors whose channels come first.
#pragma once

#include "kernels/kernels.h"

namespace sprat::kernels {

inline constexpr int64_t kPlaneSlack = 16;

// A window over one plane that has its padding, and is laid out so that each tap sees neighbouring
// floats at neighbouring outputs, with kPlaneSlack more after its end. The result is the largest
// under the window, or NaN if any is; or else the weighted sum, plus the bias, times any factors.
struct PlaneWindow {
  const float* plane;
  int64_t row_stride;  // From one output row to the next.
  std::span<const int64_t> taps;
  int64_t rows;
  int64_t columns;

  const float* weights = nullptr;
  float bias = 0;
  const float* row_factors = nullptr;
  const float* column_factors = nullptr;
};

struct PlaneKernels {
  void (*slide)(const PlaneWindow& window, float* y);

  // Deals x out to two rows in turn.
  void (*deal)(const float* x, int64_t count, float* first, float* second);
};

// Those for the same instruction set.
const PlaneKernels& plane_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
