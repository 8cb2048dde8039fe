// A node bound to a device: as graph/step.h, with addresses for pointers and a queue for threads.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "gpu/hosts/host.h"

namespace sprat::gpu {

// Every address is aligned to kDeviceAlignment. Those of constant inputs are not used.
struct Frame {
  std::span<const Address> inputs;
  std::span<const Address> outputs;
  Address scratch;
  Address fault;  // An int64 that is zero before the step.
  Queue& queue;
};

struct Step {
  // Each only queues work, so that it can be recorded.
  std::vector<std::function<void(const Frame&)>> tasks;
  size_t scratch_bytes = 0;

  // Multiply-adds, or their like in time.
  int64_t work = 0;

  // For a step that checks its data: throws the error for the nonzero number that it left.
  std::function<void(int64_t)> throw_fault;

  void enqueue(const Frame& frame) const {
    for (const auto& task : tasks) task(frame);
  }
};

// A tensor that a step reads or writes, to be found in each run's frame.
struct Operand {
  enum class Place { kInput, kOutput, kScratch, kFault, kFixed };

  DType dtype;
  Place place;
  size_t index = 0;  // Among the inputs or outputs; for scratch, the offset in bytes.
  Memory fixed = {};

  Address in(const Frame& frame) const {
    switch (place) {
      case Place::kInput: return frame.inputs[index];
      case Place::kOutput: return frame.outputs[index];
      case Place::kScratch: return frame.scratch + index;
      case Place::kFault: return frame.fault;
      case Place::kFixed: break;
    }
    return {fixed.get()};
  }
};

}  // namespace sprat::gpu
