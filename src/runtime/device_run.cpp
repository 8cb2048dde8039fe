#include "runtime/device_run.h"

#include <algorithm>
#include <bit>

#include "runtime/device_tensors.h"

namespace sprat {
namespace {

// As many as a model keeps plans.
constexpr size_t kMostRecordedPlans = 16;

gpu::Address callers(const void* pointer) { return {const_cast<void*>(pointer)}; }

bool is_aligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % gpu::kDeviceAlignment == 0;
}

}  // namespace

DeviceRun::DeviceRun(const DevicePlan& plan, DeviceWorkspace& workspace, Feed& feed,
                     std::span<const Tensor> results, std::vector<gpu::Memory>* kept,
                     bool is_observed)
    : plan_(plan),
      workspace_(workspace),
      results_(results),
      kept_(kept),
      is_observed_(is_observed),
      resident_inputs_(feed.data.size()),
      is_result_on_device_(results.size()),
      faults_(plan.fault_tasks.size()) {
  reserve_workspace();
  // The caller may still be writing an input, or reading a result that it has since freed.
  if (feed.has_device_tensors || kept_ != nullptr) workspace_.queue->await_caller();
  if (feed.has_device_tensors) take_inputs(feed);
  if (kept_ != nullptr) {
    for (const Tensor& result : results) {
      kept_->push_back(plan_.device.lend(result.bytes(), "the results"));
    }
  }
  if (!faults_.empty()) {
    workspace_.queue->fill({workspace_.arena.get(), plan_.faults_offset}, 0,
                           faults_.size() * sizeof(int64_t));
  }
}

DeviceRun::~DeviceRun() {
  try {
    if (is_busy_) workspace_.queue->finish();
  } catch (const Error&) {
    // The run is failing already, and the first cause is the one to give.
  }
}

void DeviceRun::reserve_workspace() {
  if (!workspace_.queue) workspace_.queue = plan_.device.host().make_queue();
  std::list<DeviceWorkspace::Recordings>& recordings = workspace_.recordings;
  if (!workspace_.arena || workspace_.arena_bytes < plan_.arena_bytes) {
    recordings.clear();
    workspace_.arena = nullptr;
    workspace_.arena = plan_.device.allocate(plan_.arena_bytes, "the run's working memory");
    workspace_.arena_bytes = plan_.arena_bytes;
  }
  auto own = std::find_if(recordings.begin(), recordings.end(),
                          [&](const auto& entry) { return entry.plan == plan_.id; });
  if (own == recordings.end()) own = recordings.insert(own, {plan_.id});
  recordings.splice(recordings.begin(), recordings, own);
  if (recordings.size() > kMostRecordedPlans) recordings.pop_back();
  ++own->runs;
}

void DeviceRun::take_inputs(Feed& feed) {
  const Graph& graph = plan_.program.graph();
  for (size_t i = 0; i < feed.given.size(); ++i) {
    const TensorView& tensor = *feed.given[i];
    if (tensor.device.empty()) continue;
    const Spec& spec = graph.inputs()[i].spec;
    check_device_input(tensor, spec, plan_.device);
    const bool is_usable = is_dense_as(tensor, spec.dtype);
    if (is_usable) resident_inputs_[i] = tensor.data;
    // A program's first storages are its inputs.
    if (!is_usable || plan_.host_reads[i]) {
      feed.copies.push_back(copy_to_host(tensor, spec, *workspace_.queue, graph.allocator()));
      feed.data[i] = feed.copies.back().data();
    }
  }
}

gpu::Address DeviceRun::address_of(size_t storage) const {
  if (storage == Program::kAbsent) return {};
  const DevicePlan::Place& place = plan_.places[storage];
  if (place.result && kept_ != nullptr) return {(*kept_)[*place.result].get()};
  const void* resident = place.input ? resident_inputs_[*place.input] : nullptr;
  if (resident != nullptr && is_aligned(resident)) return callers(resident);
  return {workspace_.arena.get(), place.offset};
}

void DeviceRun::enqueue(size_t task) {
  const Program::Task& work = plan_.program.tasks()[task];
  const DevicePlan::Action& action = plan_.actions[task];
  operands_.clear();
  for (const size_t storage : work.inputs) operands_.push_back(address_of(storage));
  for (const size_t storage : work.outputs) operands_.push_back(address_of(storage));
  const gpu::Address arena{workspace_.arena.get()};
  try {
    action.step.enqueue(
        {std::span(operands_).first(work.inputs.size()),
         std::span(operands_).last(work.outputs.size()), arena + action.scratch,
         arena + (plan_.faults_offset + action.fault_slot.value_or(0) * sizeof(int64_t)),
         *workspace_.queue});
  } catch (const Error& error) {
    blame(*work.node, error);
  }
}

// The first run of a shape may be its only one, and libraries load their kernels during it.
void DeviceRun::replay(size_t first) {
  DeviceWorkspace::Recordings& recordings = workspace_.recordings.front();
  if (is_observed_ || recordings.runs < 2) return;
  const size_t end = plan_.actions[first].stretch_end;
  std::unique_ptr<gpu::Recording>& recording = recordings.stretches[first];
  // What spoilt one attempt is likely to spoil the next, so they come ever further apart.
  if (!recording && std::has_single_bit(recordings.runs)) {
    recording = workspace_.queue->record([&] {
      for (size_t task = first; task < end; ++task) enqueue(task);
    });
  }
  if (!recording) return;
  workspace_.queue->replay(*recording);
  replayed_until_ = end;
}

void DeviceRun::transfer(const Program::Task& task, const Frame& host) {
  gpu::Queue& queue = *workspace_.queue;
  const bool uploads = task.node->op == &gpu::kToDevice;
  const size_t storage = uploads ? task.outputs[0] : task.inputs[0];
  const DevicePlan::Place& place = plan_.places[storage];
  if (place.bytes == 0) return;
  const gpu::Address address = address_of(storage);
  if (uploads) {
    const void* resident = place.input ? resident_inputs_[*place.input] : nullptr;
    if (resident == nullptr) return queue.upload(address, host.input(0), place.bytes, host.team);
    if (!is_aligned(resident)) queue.copy(address, callers(resident), place.bytes);
    return;
  }
  const size_t target = task.outputs[0];
  if (kept_ != nullptr && place.result && place.result == plan_.program.storages()[target].output) {
    is_result_on_device_[*place.result] = true;
    if (!plan_.host_reads[target]) return;
  }
  queue.download(host.output(), address, place.bytes);
}

void DeviceRun::step(size_t task, const Frame& host) {
  const Program::Task& work = plan_.program.tasks()[task];
  const DevicePlan::Action& action = plan_.actions[task];
  is_busy_ = true;
  if (action.stretch_end > 0) replay(task);
  if (work.node->op == &gpu::kToDevice || work.node->op == &gpu::kToHost) {
    transfer(work, host);
  } else if (task >= replayed_until_) {
    enqueue(task);
  }
  if (action.waits || is_observed_) wait();
}

void DeviceRun::wait() {
  if (!faults_.empty()) {
    workspace_.queue->download(faults_.data(), {workspace_.arena.get(), plan_.faults_offset},
                               faults_.size() * sizeof(int64_t));
  }
  is_busy_ = false;
  workspace_.queue->finish();
  for (size_t slot = 0; slot < faults_.size(); ++slot) {
    if (faults_[slot] == 0) continue;
    const size_t task = plan_.fault_tasks[slot];
    try {
      plan_.actions[task].step.throw_fault(faults_[slot]);
    } catch (const Error& error) {
      blame(*plan_.program.tasks()[task].node, error);
    }
  }
}

void DeviceRun::finish(Team& team) {
  for (size_t i = 0; kept_ != nullptr && i < results_.size(); ++i) {
    if (is_result_on_device_[i] || results_[i].bytes() == 0) continue;
    is_busy_ = true;
    workspace_.queue->upload({(*kept_)[i].get()}, results_[i].data(), results_[i].bytes(), team);
  }
  if (is_busy_) wait();
}

Tensor DeviceRun::fetch(size_t task, size_t output, Shape shape) {
  const Program::Task& work = plan_.program.tasks()[task];
  const size_t storage = work.node->op == &gpu::kToHost ? work.inputs[0] : work.outputs[output];
  const Allocator& allocator = plan_.program.graph().allocator();
  const Tensor copy(work.node->output(output)->dtype, std::move(shape), allocator, "a copy");
  if (copy.bytes() > 0) workspace_.queue->download(copy.data(), address_of(storage), copy.bytes());
  workspace_.queue->finish();
  return widened(copy, allocator);
}

}  // namespace sprat
