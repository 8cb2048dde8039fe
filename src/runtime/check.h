// Comparing a model with the plain path, step by step, with its fusion left as it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/model.h"

namespace sprat {

inline constexpr double kTolerance = 1e-4;

// For a model in float16, which has eleven bits and rounds after every step.
inline constexpr double kHalfTolerance = 2e-2;

struct Comparison {
  std::string tensor;

  // The largest difference over the reference's largest magnitude. Infinite if the shapes, the
  // NaNs or the infinities differ, or any integer does.
  double error = 0;

  // The step that computed the tensor.
  std::string op = {};
  std::vector<std::string> nodes = {};
};

struct CheckReport {
  bool agrees(const Comparison& comparison) const { return comparison.error <= tolerance; }

  double tolerance = kTolerance;
  std::vector<Comparison> outputs;
  size_t tensors_compared = 0;
  std::optional<Comparison> first_difference;  // Only if some output differs.
};

CheckReport check(const Model& model, const Model& reference, std::span<const Input> inputs,
                  const StopCheck& stop);

}  // namespace sprat
