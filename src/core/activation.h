#pragma once

#include <cstdint>

namespace sprat {

// A function of one number that a product or a convolution can apply to its own result.
struct Activation {
  enum class Kind : uint8_t {
    kNone,
    kClamp,        // min(max(x, alpha), beta); Relu and Clip. NaN stays NaN
    kLeakyRelu,    // x < 0 ? alpha * x : x
    kSigmoid,      // 1 / (1 + exp(-x))
    kTanh,         // tanh(x)
    kHardSigmoid,  // clamp(alpha * x + beta, 0, 1)
    kHardSwish,    // x * clamp(x / 6 + 1 / 2, 0, 1)
    kSwish,        // x * sigmoid(alpha * x)
    kGelu,         // x / 2 * (1 + erf(x / sqrt(2)))
    kGeluTanh,     // x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
  };

  Kind kind = Kind::kNone;
  float alpha = 0;
  float beta = 0;
};

}  // namespace sprat
