#include "runtime/program.h"

#include <unordered_map>

#include "gpu/gpu.h"
#include "passes/passes.h"

namespace sprat {

Program::Program(const Graph& graph, std::span<const Shape> input_shapes, bool optimize,
                 gpu::Device* device)
    : graph_(passes::specialise(graph, trace(graph, input_shapes))) {
  if (optimize) passes::fuse(graph_);
  if (device != nullptr) gpu::prepare(graph_, *device);
  schedule();
}

// Sizes that the file fixes have been checked already, and are constants.
std::vector<Dims> Program::trace(const Graph& graph, std::span<const Shape> input_shapes) {
  std::vector<Dims> traced;
  for (size_t input = 0; input < input_shapes.size(); ++input) {
    const Spec& spec = graph.inputs()[input].spec;
    Dims& shape = traced.emplace_back(to_dims(input_shapes[input]));
    ranks_.push_back(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (spec.axes && (*spec.axes)[axis].size) continue;
      shape[axis] = tape_.input(input_shapes[input][axis]);
      varying_axes_.emplace_back(input, axis);
    }
  }
  return traced;
}

std::optional<DimValues> Program::sizes_for(std::span<const Shape> input_shapes) const {
  for (size_t input = 0; input < ranks_.size(); ++input) {
    if (input_shapes[input].size() != ranks_[input]) return std::nullopt;
  }
  std::vector<int64_t> sizes;
  sizes.reserve(varying_axes_.size());
  for (const auto& [input, axis] : varying_axes_) sizes.push_back(input_shapes[input][axis]);
  return tape_.replay(sizes);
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
