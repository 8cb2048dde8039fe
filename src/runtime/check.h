// Comparing a model with the plain path, step by step, with its fusion left as it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/model.h"

namespace sprat {

inline constexpr double kTolerance = 1e-4;

struct Comparison {
  std::string tensor;

  // The largest difference over the reference's largest magnitude. Infinite if the shapes, the
  // NaNs or the infinities differ, or any integer does.
  double error = 0;

  // The step that computed the tensor.
  std::string op = {};
  std::vector<std::string> nodes = {};

  bool agrees() const { return error <= kTolerance; }
};

struct CheckReport {
  std::vector<Comparison> outputs;
  size_t tensors_compared = 0;
  std::optional<Comparison> first_difference;  // Only if some output differs.
};

CheckReport check(const Model& model, const Model& reference, std::span<const Input> inputs,
                  const StopCheck& stop);

}  // namespace sprat
