#include "runtime/program.h"

#include <unordered_map>

#include "core/limits.h"
#include "gpu/gpu.h"
#include "passes/passes.h"

namespace sprat {
namespace {

constexpr int64_t kMostSizesInATensor = 1 << 20;

// An input has no elements at hand while it is on a device, or only a guess at a shape.
void expect_elements(const Tensor& tensor, const Spec& spec) {
  if (tensor.data() == nullptr) {
    fail(Fault::kUsage, "input \"{}\" decides a size, so it must be in the host's memory",
         spec.name);
  }
}

}  // namespace

Program::Program(const passes::Region& region, std::span<const Datum> inputs,
                 const std::vector<bool>& decides_sizes, bool optimize, gpu::Device* device)
    : graph_(passes::specialise(region, trace(region, inputs, decides_sizes),
                                optimize && device == nullptr)) {
  if (optimize)
    passes::fuse(graph_, device == nullptr ? passes::Target::kCpu : passes::Target::kGpu);
  if (device != nullptr) gpu::prepare(graph_, *device);
  schedule();
  footprint_.add(storages_);
  footprint_.add(tasks_);
  for (const Task& task : tasks_) {
    footprint_.add(*task.node);
    footprint_.add(task.inputs);
    footprint_.add(task.outputs);
  }
  footprint_.finish();
}

std::vector<passes::InputFacts> Program::trace(const passes::Region& region,
                                               std::span<const Datum> inputs,
                                               const std::vector<bool>& decides_sizes) {
  std::vector<passes::InputFacts> traced;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = inputs[i].tensor();
    const Spec& spec = region.inputs[i].spec;
    traced.push_back({tensor.dtype(), to_dims(tensor.shape())});
    expectations_.push_back({tensor.dtype(), tensor.shape()});
    passes::InputFacts& facts = traced.back();
    Expectation& expected = expectations_.back();
    if (decides_sizes[i]) expect_elements(tensor, spec);
    if (!decides_sizes[i]) {
      for (size_t axis = 0; axis < facts.shape.size(); ++axis) {
        if (spec.axes && (*spec.axes)[axis].size) continue;
        facts.shape[axis] = tape_.input(std::exchange(expected.shape[axis], -1));
      }
    } else if (tensor.count() > kMostSizesInATensor) {
      limits::refuse_listed_sizes(spec.name, tensor.count(), kMostSizesInATensor);
    } else if (IndexTypes::contains(tensor.dtype()) || tensor.dtype() == DType::kBool) {
      expected.holds_sizes = true;
      facts.sizes.emplace();
      for (const int64_t size : tensor.to_vector<int64_t>())
        facts.sizes->push_back(tape_.input(size));
    } else {
      expected.elements = tensor.copy(region.graph->allocator(), "a constant");
      facts.constant = std::make_shared<const Constant>(*expected.elements);
    }
  }
  return traced;
}

bool Program::read_sizes(std::span<const Datum> inputs, Shape& sizes) const {
  sizes.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = inputs[i].tensor();
    const Expectation& expected = expectations_[i];
    const Shape& shape = tensor.shape();
    if (tensor.dtype() != expected.dtype || shape.size() != expected.shape.size()) return false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (expected.shape[axis] < 0) {
        sizes.push_back(shape[axis]);
      } else if (expected.shape[axis] != shape[axis]) {
        return false;
      }
    }
    if (expected.holds_sizes || expected.elements) expect_elements(tensor, graph_.inputs()[i].spec);
    if (expected.holds_sizes) {
      for (const int64_t size : tensor.to_vector<int64_t>()) sizes.push_back(size);
    }
    if (expected.elements &&
        !std::equal(tensor.data(), tensor.data() + tensor.bytes(), expected.elements->data())) {
      return false;
    }
  }
  return true;
}

void Program::schedule() {
  std::unordered_map<const Value*, size_t> storage_of;
  const auto use = [&](const Value* value) {
    if (value == nullptr) return kAbsent;
    const auto [entry, is_new] = storage_of.try_emplace(value, storages_.size());
    if (is_new) storages_.push_back({value});
    storages_[entry->second].last_use = tasks_.size();
    return entry->second;
  };

  for (size_t i = 0; i < graph_.inputs().size(); ++i) {
    const size_t storage = use(graph_.inputs()[i].value);
    storages_[storage].input = i;
  }
  for (const Node& node : graph_.nodes()) {
    if (node.op->flow == Flow::kReshape) {
      const size_t storage = use(node.input(0));
      storage_of[node.output()] = storage;
      continue;
    }
    Task task{&node, {}, {}};
    for (const Value* input : node.inputs) task.inputs.push_back(use(input));
    for (const Value* output : node.outputs) task.outputs.push_back(use(output));
    tasks_.push_back(std::move(task));
  }
  for (const Port& port : graph_.outputs()) {
    const size_t index = use(port.value);
    Storage& storage = storages_[index];
    if (storage.value->producer != nullptr && !storage.output) storage.output = results_.size();
    results_.push_back(index);
  }
}

}  // namespace sprat
