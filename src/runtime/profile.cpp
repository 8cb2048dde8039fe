#include "runtime/profile.h"

#include <chrono>

namespace sprat {

Profile profile(const Model& model, std::span<const Input> inputs, const StopCheck& stop) {
  using Clock = RunTimes::Clock;
  using Seconds = std::chrono::duration<double>;
  model.run(inputs, stop);

  Profile result;
  Clock::time_point start;
  Seconds noting{0};
  const Observer time = [&](const StepView& step) {
    const Clock::time_point end = Clock::now();
    const Value* output = step.node.output();
    if (result.steps.empty()) start = result.times.phase_start;
    result.steps.push_back({step.operators(), step.origin(),
                            output != nullptr ? step.sizes(output->shape) : Shape{}, step.is_plain,
                            Seconds(end - start).count()});
    start = Clock::now();
    noting += start - end;
  };
  Job job{.inputs = inputs, .stop = stop, .observer = &time, .times = &result.times};
  model.run(job);
  result.times.run -= noting.count();
  return result;
}

}  // namespace sprat
