#pragma once

#include <optional>
#include <vector>

#include "gpu/gpu.h"
#include "runtime/program.h"

namespace sprat {

// The part of a plan that is on a device: its steps, and their operands' places in its own arena.
struct DevicePlan {
  struct Action {
    gpu::Step step;  // Empty for a transfer, and for a task on the host.
    size_t scratch = 0;
    std::optional<size_t> fault_slot;

    // The first task of a stretch that is recorded as one holds the task after its last.
    size_t stretch_end = 0;

    // Whether the run waits for the device here, to read results or to check for a stop.
    bool waits = false;
  };

  struct Place {
    size_t offset = 0;
    size_t bytes = 0;

    // A run may put the caller's own device memory here: that of this input, or of this result.
    std::optional<size_t> input;
    std::optional<size_t> result;
  };

  DevicePlan(gpu::Device& on, const Program& of, const DimValues& sizes);

  gpu::Device& device;
  const Program& program;
  uint64_t id;                      // Never used twice in a process.
  std::vector<Action> actions;      // One for each task.
  std::vector<Place> places;        // One for each storage.
  std::vector<bool> host_reads;     // For each storage: whether more than a transfer needs it.
  std::vector<size_t> fault_tasks;  // By fault slot.
  size_t faults_offset = 0;
  size_t arena_bytes = 0;
};

}  // namespace sprat
