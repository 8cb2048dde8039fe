// Kernels along one dense row, or down columns.
#pragma once

#include "kernels/kernels.h"

namespace sprat::kernels {

inline constexpr int64_t kSoftmaxColumns = 256;

struct Moments {
  double mean;
  double variance;
};

// Turns pairs of channels through their angles. A pair is neighbours, or one from each half of x.
struct Rotation {
  const float* x;
  const float* cosines;
  const float* sines;
  int64_t pairs;
  bool are_neighbours;
};

struct RowKernels {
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

  // y = x / sqrt(the mean of its squares + epsilon) * scale
  void (*rms_norm)(const float* x, int64_t count, const float* scale, float epsilon, float* y);

  // log(sum(e^(x - largest))), given the largest element.
  double (*log_of_sum)(const float* x, int64_t count, float largest);

  void (*log_softmax)(const float* x, int64_t count, float* y);

  // Down each of at most kSoftmaxColumns columns, with sums in float32. y has x's row stride, and
  // may be x.
  void (*softmax_columns)(const Matrix& x, bool takes_logarithm, float* y);

  void (*rotate)(const Rotation& rotation, float* y);
};

// Those for the same instruction set.
const RowKernels& row_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
