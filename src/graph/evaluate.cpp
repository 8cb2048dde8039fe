#include "graph/evaluate.h"

#include <algorithm>

#include "graph/step.h"

namespace sprat {
namespace {

std::vector<void*> pointers_to(const std::vector<std::optional<Tensor>>& tensors) {
  std::vector<void*> pointers;
  pointers.reserve(tensors.size());
  for (const std::optional<Tensor>& tensor : tensors) {
    pointers.push_back(tensor ? tensor->data() : nullptr);
  }
  return pointers;
}

}  // namespace

void infer(Node& node) {
  try {
    node.op->infer(node);
    for (const Value* output : node.outputs) {
      if (output != nullptr) byte_size(*output, DimValues());
    }
  } catch (const Error& error) {
    blame(node, error);
  }
}

std::vector<std::optional<Tensor>> evaluate(const Node& node,
                                            const std::vector<std::optional<Tensor>>& inputs,
                                            const Allocator& allocator) {
  const DimValues numbers;
  if (node.op->flow == Flow::kReshape) return {inputs[0]->reshaped(numbers(node.output()->shape))};
  try {
    std::vector<std::optional<Tensor>> outputs;
    bool all_empty = true;
    for (const Value* output : node.outputs) {
      std::optional<Tensor>& tensor = outputs.emplace_back();
      if (output == nullptr) continue;
      tensor.emplace(output->dtype, numbers(output->shape), allocator, "a constant");
      all_empty &= tensor->count() == 0;
    }
    if (all_empty) return outputs;
    const Step step = node.op->bind(Site(node, numbers, allocator, 1));
    const Buffer scratch = allocator.allocate(step.scratch_bytes, "computing a constant");
    Team team(1);
    step.run({pointers_to(inputs), pointers_to(outputs), scratch.data(), team});
    for (std::optional<Tensor>& tensor : outputs) {
      if (tensor && tensor->dtype() == DType::kString) tensor = tensor->copy(allocator, "strings");
    }
    return outputs;
  } catch (const Error& error) {
    blame(node, error);
  }
}

Tensor tensor_of_sizes(const Value& value, const DimValues& numbers, const Allocator& allocator) {
  const Shape sizes = numbers(*value.sizes);
  return ComputeTypes::dispatch(value.dtype, [&]<class T>(T) {
    return Tensor::of(std::vector<T>(sizes.begin(), sizes.end()), numbers(value.shape), allocator);
  });
}

size_t byte_size(const Value& value, const DimValues& numbers) {
  const Shape shape = numbers(value.shape);
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) {
    fail(Fault::kInput, "the result would have shape {}", to_string(shape));
  }
  return byte_size(value.dtype, shape);
}

}  // namespace sprat
