// Kernels for the step of an LSTM.
#pragma once

#include <span>

#include "kernels/kernels.h"

namespace sprat::kernels {

// Part of an LSTM's state, and the weights that take it to some neighbouring units.
struct LstmTerms {
  std::span<const float> h;
  const float* weights;  // [h][gate][LstmKernels::units]
};

// Those units, with the usual activations and a batch of one. Gates are in ONNX's order, `hidden`
// apart. All start at the first of the units.
struct LstmUnits {
  const float* sums;  // Of the rest of the state, from LstmKernels::sum.
  int64_t hidden;
  const float* projected;
  const float* biases;  // Twice four gates; may be null.
  int64_t count;
  float* c;
  float* next_h;
};

struct LstmKernels {
  int64_t units;

  // Writes [gate][units].
  void (*sum)(const LstmTerms& terms, float* sums);
  void (*step)(const LstmTerms& terms, const LstmUnits& units);
};

// Those for the same instruction set.
const LstmKernels& lstm_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
