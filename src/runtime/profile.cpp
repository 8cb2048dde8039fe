#include "runtime/profile.h"

#include <chrono>

namespace sprat {

std::vector<StepTime> profile(const Model& model, std::span<const Input> inputs,
                              const StopCheck& stop) {
  using Clock = std::chrono::steady_clock;
  model.run(inputs, stop);

  std::vector<StepTime> steps;
  Clock::time_point start;
  const Observer time = [&](const StepView& step) {
    const std::chrono::duration<double> taken = Clock::now() - start;
    const Value* output = step.node.output();
    steps.push_back({step.operators(), step.origin(),
                     output != nullptr ? step.sizes(output->shape) : Shape{}, step.is_plain,
                     taken.count()});
    start = Clock::now();
  };
  start = Clock::now();
  model.run(inputs, stop, &time);
  return steps;
}

}  // namespace sprat
