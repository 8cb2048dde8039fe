#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/step.h"
#include "runtime/device_run.h"
#include "runtime/program.h"

namespace sprat {

// What a run needs besides its inputs and results. Reused, so that a steady loop allocates none.
struct Workspace {
  Buffer arena;
  size_t used_bytes = 0;  // The arena's later pages hold nothing.
  std::vector<void*> bases;
  std::vector<void*> operands;
  Shape sizes;
  DeviceWorkspace on_device;
};

// A step that has just run. The frame is empty for a node that works on whole values.
struct StepView {
  const Node& node;
  const DimValues& sizes;
  const Frame& frame;
  bool is_plain;

  // Not null for a step on a device, whose outputs are not in the frame but can be fetched.
  DeviceRun* device;
  size_t task;

  // The nodes before `node` that ran in the same step.
  std::span<const Node* const> chained = {};

  // The step's operators, as "ConvNhwc+MaxPoolNhwc", and the file's nodes whose work it did.
  std::string operators() const;
  std::vector<std::string> origin() const;
};

using Observer = std::function<void(const StepView&)>;

// A program bound to one set of input shapes: a flat list of steps, and a place for each operand.
// Any number of threads may run it at once.
class Plan {
 public:
  struct Options {
    bool optimize;
    int threads;
    gpu::Device* device;  // Null for the CPU.
  };

  Plan(std::shared_ptr<const Program> program, DimValues sizes, Options options);

  DType output_dtype(size_t index) const { return program_->graph().outputs()[index].value->dtype; }
  Shape output_shape(size_t index) const;

  // Null for the CPU.
  const DevicePlan* device_plan() const { return device_plan_.get(); }

  // Makes the workspace large enough, and leaves uninitialised results. One that is there already
  // stays if it fits, and must fit if it is the caller's memory.
  void allocate(Workspace& workspace, std::vector<Tensor>& results) const;

  // `observer` may be null, and so is `device` for the CPU.
  void run(std::span<const void* const> inputs, std::span<const Tensor> results,
           Workspace& workspace, Team& team, const Observer* observer, DeviceRun* device) const;

 private:
  // An offset from one of a run's bases: null, the arena, each input, each result, each constant.
  struct Location {
    size_t base = 0;
    size_t offset = 0;
  };
  static constexpr size_t kArena = 1;
  static constexpr size_t kFirstInput = 2;

  struct BoundStep {
    std::function<void(const Frame&)> run;  // Empty for a step on the device.
    std::span<const Node* const> nodes;
    size_t first_operand;
    size_t input_count;
    Location scratch;
    bool is_plain;
    size_t task = 0;
  };

  class Binder;

  std::shared_ptr<const Program> program_;
  DimValues sizes_;
  std::unique_ptr<const DevicePlan> device_plan_;
  std::vector<const Node*> nodes_;  // One for each task.
  std::vector<BoundStep> steps_;
  std::vector<Location> operands_;
  std::vector<void*> constants_;  // The program keeps their elements, or else the next does.
  std::vector<Tensor> tensors_of_sizes_;
  std::vector<std::pair<size_t, Location>> copied_results_;
  size_t arena_bytes_ = 0;
  bool skips_padding_ = false;
};

}  // namespace sprat
