// Kernels along one dense row: elementary functions, reductions and statistics.
#pragma once

#include "kernels/kernels.h"

namespace sprat::kernels {

// The first five are within 4 ULP, which for an angle beyond 1 means those of 1. The others are
// exact.
enum class Function { kExp, kLog, kErf, kSin, kCos, kSqrt, kReciprocal, kAbs, kNeg };

struct Moments {
  double mean;
  double variance;
};

struct RowKernels {
  void (*apply)(Function function, const float* x, int64_t count, float* y);
  double (*sum)(const float* x, int64_t count);

  // The largest of sign * x, times sign, which is 1 or -1. NaN if any element is.
  float (*extreme)(const float* x, int64_t count, float sign);

  // The same down each column.
  void (*extremes)(const Matrix& x, float sign, float* y);

  // For at least one element.
  Moments (*moments)(const float* x, int64_t count);

  // y = (x - mean) * scale + bias
  void (*standardise)(const float* x, int64_t count, double mean, float scale, float bias,
                      float* y);
};

// Those for the same instruction set.
const RowKernels& row_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
