#pragma once

#include <string>
#include <vector>

#include "runtime/model.h"

namespace sprat {

struct StepTime {
  std::string op;
  std::vector<std::string> nodes;
  Shape shape;  // Of the first output.
  bool is_plain;
  double seconds;
};

struct Profile {
  RunTimes times;
  std::vector<StepTime> steps;
};

// Times each step of a run, after one run to warm up.
Profile profile(const Model& model, std::span<const Input> inputs, const StopCheck& stop);

}  // namespace sprat
