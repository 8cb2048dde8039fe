#include "runtime/profile.h"

#include <chrono>

namespace sprat {

std::vector<StepTime> profile(const Model& model, std::span<const Input> inputs,
                              const StopCheck& stop) {
  using Clock = std::chrono::steady_clock;
  std::vector<StepTime> steps;
  const Observer list = [&](const StepView& step) {
    const Value* output = step.node.output();
    steps.push_back({std::string(step.node.op->name), step.node.origin,
                     output != nullptr ? step.sizes(output->shape) : Shape{}, step.is_plain, 0});
  };
  model.run(inputs, stop, &list);

  auto next = steps.begin();
  Clock::time_point start;
  const Observer time = [&](const StepView& /*step*/) {
    const Clock::time_point end = Clock::now();
    (next++)->seconds = std::chrono::duration<double>(end - start).count();
    start = end;
  };
  start = Clock::now();
  model.run(inputs, stop, &time);
  return steps;
}

}  // namespace sprat
