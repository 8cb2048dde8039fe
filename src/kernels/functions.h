// Functions of one number, and conversions, along a dense row.
#pragma once

#include "kernels/kernels.h"

namespace sprat::kernels {

// Those up to kSoftsign are within 4 ULP, which for an angle beyond 1 means those of 1; and the
// next two within 8. The others are exact.
enum class Function {
  kExp,
  kLog,
  kErf,
  kSin,
  kCos,
  kAtan,
  kAsin,
  kAcos,
  kSoftsign,
  kSoftplus,
  kMish,
  kSqrt,
  kReciprocal,
  kAbs,
  kNeg,
  kFloor,
  kCeil,
  kRound,
  kSign,
};

// gamma * (x < 0 ? alpha * (e^(x / width) - 1) : x), for a positive width.
struct Elu {
  float alpha;
  float gamma;
  float width;
};

struct FunctionKernels {
  void (*apply)(Function function, const float* x, int64_t count, float* y);
  void (*elu)(const Elu& elu, const float* x, int64_t count, float* y);

  // Saturates, and turns NaN into 0.
  void (*to_int32)(const float* x, int64_t count, int32_t* y);

  // To and from float16. Null where the CPU has no instructions for them.
  void (*to_halves)(const float* x, int64_t count, uint16_t* y);
  void (*from_halves)(const uint16_t* x, int64_t count, float* y);
};

// Those for the same instruction set.
const FunctionKernels& function_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
