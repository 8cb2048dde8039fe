#include "runtime/device_plan.h"

#include <algorithm>
#include <atomic>

#include "core/checked.h"
#include "graph/evaluate.h"
#include "runtime/arena.h"

namespace sprat {
namespace {

// Replaying a recording costs about as much as launching this many kernels.
constexpr size_t kLeastRecorded = 3;

std::atomic<uint64_t> plans_made = 0;

bool is_transfer(const Node& node) {
  return node.op == &gpu::kToDevice || node.op == &gpu::kToHost;
}

size_t aligned(size_t bytes) { return round_up(bytes, gpu::kDeviceAlignment); }

void find_host_reads(DevicePlan& plan) {
  const Program& program = plan.program;
  for (const Program::Task& task : program.tasks()) {
    for (const size_t storage : task.inputs) {
      if (storage == Program::kAbsent || gpu::is_on_device(*task.node)) continue;
      plan.host_reads[storage] = true;
    }
  }
  for (size_t i = 0; i < program.results().size(); ++i) {
    const size_t storage = program.results()[i];
    if (program.storages()[storage].output != i) plan.host_reads[storage] = true;
  }
}

void find_callers_memory(DevicePlan& plan) {
  for (const Program::Task& task : plan.program.tasks()) {
    if (!is_transfer(*task.node)) continue;
    const size_t from = task.inputs[0];
    const size_t to = task.outputs[0];
    if (task.node->op == &gpu::kToDevice) {
      plan.places[to].input = plan.program.storages()[from].input;
    } else if (!plan.places[from].result) {
      plan.places[from].result = plan.program.storages()[to].output;
    }
  }
}

void bind_steps(DevicePlan& plan, const DimValues& sizes) {
  const Program& program = plan.program;
  ArenaPlanner arena;
  std::vector<size_t> held_bytes(plan.places.size());
  for (size_t index = 0; index < program.tasks().size(); ++index) {
    const Program::Task& task = program.tasks()[index];
    if (!gpu::is_on_device(*task.node)) continue;
    DevicePlan::Action& action = plan.actions[index];
    try {
      bool has_work = false;
      for (const size_t storage : task.outputs) {
        if (storage == Program::kAbsent || task.node->op == &gpu::kToHost) continue;
        DevicePlan::Place& place = plan.places[storage];
        place.bytes = byte_size(*program.storages()[storage].value, sizes);
        place.offset = arena.place(held_bytes[storage] = aligned(place.bytes));
        has_work |= place.bytes > 0;
      }
      if (has_work && !is_transfer(*task.node)) {
        action.step =
            gpu::bind(plan.device, Site(*task.node, sizes, program.graph().allocator(), 1), sizes);
      }
    } catch (const Error& error) {
      blame(*task.node, error);
    }
    action.scratch = arena.place(aligned(action.step.scratch_bytes));
    arena.release(action.scratch, aligned(action.step.scratch_bytes));
    if (action.step.throw_fault) {
      action.fault_slot = plan.fault_tasks.size();
      plan.fault_tasks.push_back(index);
    }
    for (const std::vector<size_t>* operands : {&task.inputs, &task.outputs}) {
      for (const size_t storage : *operands) {
        if (storage == Program::kAbsent || program.storages()[storage].last_use != index) continue;
        arena.release(plan.places[storage].offset, std::exchange(held_bytes[storage], 0));
      }
    }
  }
  plan.faults_offset = arena.size();
  plan.arena_bytes = checked_add(arena.size(), plan.fault_tasks.size() * sizeof(int64_t));
}

// A recording holds addresses, so it leaves out the steps that may work in the caller's memory.
bool can_be_recorded(const DevicePlan& plan, const Program::Task& task) {
  const auto is_callers = [&](size_t storage) {
    return storage != Program::kAbsent &&
           (plan.places[storage].input || plan.places[storage].result);
  };
  return gpu::is_on_device(*task.node) && !is_transfer(*task.node) &&
         std::none_of(task.inputs.begin(), task.inputs.end(), is_callers) &&
         std::none_of(task.outputs.begin(), task.outputs.end(), is_callers);
}

void find_waits(DevicePlan& plan) {
  const std::vector<Program::Task>& tasks = plan.program.tasks();
  const auto downloads = [&](size_t i) {
    return i < tasks.size() && tasks[i].node->op == &gpu::kToHost;
  };
  int64_t work = 0;
  for (size_t i = 0; i < tasks.size(); ++i) {
    DevicePlan::Action& action = plan.actions[i];
    work += action.step.work;
    action.waits = work >= plan.device.host().facts().work_between_stops ||
                   (downloads(i) && !downloads(i + 1));
    if (action.waits) work = 0;
  }
}

void find_stretches(DevicePlan& plan) {
  const std::vector<Program::Task>& tasks = plan.program.tasks();
  for (size_t begin = 0; begin < tasks.size();) {
    size_t end = begin;
    while (end < tasks.size() && can_be_recorded(plan, tasks[end])) {
      if (plan.actions[end++].waits) break;
    }
    if (end - begin >= kLeastRecorded) plan.actions[begin].stretch_end = end;
    begin = std::max(end, begin + 1);
  }
}

}  // namespace

DevicePlan::DevicePlan(gpu::Device& on, const Program& of, const DimValues& sizes)
    : device(on),
      program(of),
      id(++plans_made),
      actions(of.tasks().size()),
      places(of.storages().size()),
      host_reads(of.storages().size()) {
  find_host_reads(*this);
  find_callers_memory(*this);
  bind_steps(*this, sizes);
  device.end_binding();
  find_waits(*this);
  find_stretches(*this);
}

}  // namespace sprat
