#include "runtime/plan.h"

#include <algorithm>

#include "cpu/cpu.h"
#include "graph/evaluate.h"
#include "runtime/arena.h"

namespace sprat {

// Goes through a program's tasks in order, placing each buffer when it is written and releasing
// it after its last use.
class Plan::Binder {
 public:
  Binder(Plan& plan, Options options)
      : plan_(plan),
        program_(*plan.program_),
        options_(options),
        first_result_(kFirstInput + program_.graph().inputs().size()),
        places_(program_.storages().size()) {}

  void bind_all() {
    for (size_t index = 0; index < program_.tasks().size(); ++index) {
      const Program::Task& task = program_.tasks()[index];
      try {
        gpu::is_on_device(*task.node) ? hand_to_device(index) : bind(task);
      } catch (const Error& error) {
        blame(*task.node, error);
      }
      for (const size_t storage : task.inputs) release_after(index, storage);
      for (const size_t storage : task.outputs) release_after(index, storage);
    }
    for (size_t i = 0; i < program_.results().size(); ++i) {
      const size_t storage = program_.results()[i];
      if (program_.storages()[storage].output != i) {
        plan_.copied_results_.emplace_back(i, locate(storage));
      }
    }
    plan_.arena_bytes_ = arena_.size();
  }

 private:
  struct Place {
    std::optional<Location> location;
    size_t arena_bytes = 0;
  };

  void bind(const Program::Task& task) {
    bool has_work = false;
    for (const size_t storage : task.outputs) {
      if (storage != Program::kAbsent) has_work |= place_output(storage) > 0;
    }
    if (!has_work) return;

    const Site site(*task.node, plan_.sizes_, program_.graph().allocator(), options_.threads);
    std::optional<Step> step = options_.optimize ? cpu::bind(site) : std::nullopt;
    const bool is_plain = !step;
    if (is_plain) step = task.node->op->bind(site);

    const size_t scratch = arena_.place(step->scratch_bytes);
    arena_.release(scratch, step->scratch_bytes);
    plan_.steps_.push_back(
        {std::move(step->run), task.node, plan_.operands_.size(), {kArena, scratch}, is_plain});
    for (size_t i = 0; i < task.inputs.size(); ++i) {
      const bool is_held = i < step->held_inputs.size() && step->held_inputs[i];
      plan_.operands_.push_back(is_held ? Location{} : locate(task.inputs[i]));
    }
    for (const size_t storage : task.outputs) plan_.operands_.push_back(locate(storage));
  }

  // The device places its own operands. Only a transfer has one on the host.
  void hand_to_device(size_t index) {
    const Program::Task& task = program_.tasks()[index];
    const size_t first = plan_.operands_.size();
    plan_.steps_.push_back({nullptr, task.node, first, {}, false, index});
    plan_.operands_.resize(first + task.inputs.size() + task.outputs.size());
    if (task.node->op == &gpu::kToDevice) plan_.operands_[first] = locate(task.inputs[0]);
    if (task.node->op == &gpu::kToHost) {
      place_output(task.outputs[0]);
      plan_.operands_.back() = locate(task.outputs[0]);
    }
  }

  size_t place_output(size_t index) {
    const Program::Storage& storage = program_.storages()[index];
    const size_t bytes = byte_size(*storage.value, plan_.sizes_);
    places_[index] = storage.output ? Place{Location{first_result_ + *storage.output}}
                                    : Place{Location{kArena, arena_.place(bytes)}, bytes};
    return bytes;
  }

  Location locate(size_t index) {
    if (index == Program::kAbsent) return {};
    std::optional<Location>& location = places_[index].location;
    if (location) return *location;
    const Program::Storage& storage = program_.storages()[index];
    if (storage.input) return {kFirstInput + *storage.input};
    location = {first_result_ + program_.results().size() + plan_.constants_.size()};
    const Value& value = *storage.value;
    plan_.constants_.push_back(
        value.constant ? value.constant->resident()
                       : tensor_of_sizes(value, plan_.sizes_, program_.graph().allocator()));
    return *location;
  }

  void release_after(size_t task, size_t index) {
    if (index == Program::kAbsent || program_.storages()[index].last_use != task) return;
    Place& place = places_[index];
    if (place.arena_bytes > 0) {
      arena_.release(place.location->offset, std::exchange(place.arena_bytes, 0));
    }
  }

  Plan& plan_;
  const Program& program_;
  Options options_;
  size_t first_result_;
  std::vector<Place> places_;
  ArenaPlanner arena_;
};

Plan::Plan(std::shared_ptr<const Program> program, DimValues sizes, Options options)
    : program_(std::move(program)), sizes_(std::move(sizes)) {
  if (options.device != nullptr) {
    device_plan_ = std::make_unique<const DevicePlan>(*options.device, *program_, sizes_);
  }
  Binder(*this, options).bind_all();
}

Shape Plan::output_shape(size_t index) const {
  return sizes_(program_->graph().outputs()[index].value->shape);
}

std::vector<Tensor> Plan::allocate(Workspace& workspace) const {
  const Graph& graph = program_->graph();
  if (workspace.arena.data() == nullptr || workspace.arena.size() < arena_bytes_) {
    workspace.arena = {};
    workspace.arena = graph.allocator().allocate(arena_bytes_, "the run's working memory");
  }
  std::vector<Tensor> results;
  results.reserve(graph.outputs().size());
  for (const Port& port : graph.outputs()) {
    results.emplace_back(port.value->dtype, sizes_(port.value->shape), graph.allocator(),
                         "the results");
  }
  return results;
}

void Plan::run(std::span<const void* const> inputs, std::span<const Tensor> results,
               Workspace& workspace, Team& team, const Observer* observer,
               DeviceRun* device) const {
  std::vector<void*>& bases = workspace.bases;
  bases.assign({nullptr, workspace.arena.data()});
  for (const void* input : inputs) bases.push_back(const_cast<void*>(input));
  for (const Tensor& result : results) bases.push_back(result.data());
  for (const Tensor& constant : constants_) bases.push_back(constant.data());
  const auto address = [&](const Location& location) {
    return static_cast<std::byte*>(bases[location.base]) + location.offset;
  };
  workspace.operands.resize(operands_.size());
  std::transform(operands_.begin(), operands_.end(), workspace.operands.begin(), address);

  for (const BoundStep& step : steps_) {
    team.poll_stop();
    void* const* operands = workspace.operands.data() + step.first_operand;
    const size_t input_count = step.node->inputs.size();
    const Frame frame{{operands, input_count},
                      {operands + input_count, step.node->outputs.size()},
                      address(step.scratch),
                      team};
    if (!step.run) device->step(step.task, frame);
    try {
      if (step.run) step.run(frame);
    } catch (const Error& error) {
      blame(*step.node, error);
    }
    if (observer != nullptr) {
      (*observer)(
          {*step.node, sizes_, frame, step.is_plain, step.run ? nullptr : device, step.task});
    }
  }
  for (const auto& [index, location] : copied_results_) {
    std::copy_n(address(location), results[index].bytes(), results[index].data());
  }
}

}  // namespace sprat
