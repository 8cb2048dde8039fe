#include "runtime/targets.h"

#include <algorithm>

#include "core/nearest.h"
#include "core/strided.h"
#include "runtime/convert.h"

namespace sprat {
namespace {

bool overlaps(const TensorView& buffer, const TensorView& value) {
  if (value.kind != ValueKind::kTensor) {
    return std::any_of(value.items.begin(), value.items.end(),
                       [&](const TensorView& item) { return overlaps(buffer, item); });
  }
  const Extent own = extent_of(buffer);
  const Extent other = extent_of(value);
  const intptr_t distance = reinterpret_cast<intptr_t>(value.data) + other.begin -
                            (reinterpret_cast<intptr_t>(buffer.data) + own.begin);
  return value.device.empty() && own.bytes > 0 && other.bytes > 0 && distance < own.bytes &&
         -distance < other.bytes;
}

// As in a broadcast view. Each axis must step over all that those with shorter steps cover.
bool overlaps_itself(const TensorView& tensor) {
  if (tensor.byte_strides.empty() || element_count(tensor.shape) == 0) return false;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const uint64_t step = std::abs(tensor.byte_strides[axis]);
    uint64_t covered = size_of(tensor.dtype);
    for (size_t other = 0; other < tensor.shape.size(); ++other) {
      const uint64_t shorter = std::abs(tensor.byte_strides[other]);
      if (other != axis && shorter <= step) covered += shorter * (tensor.shape[other] - 1);
    }
    if (tensor.shape[axis] > 1 && step < covered) return true;
  }
  return false;
}

const char* why_unwritable(const TensorView& buffer) {
  if (buffer.kind != ValueKind::kTensor) return "is not a tensor";
  if (!buffer.device.empty()) return "is not in the host's memory";
  if (buffer.dtype == DType::kString) return "is for strings, whose sizes a run decides";
  if (!buffer.is_writable) return "is read-only";
  return overlaps_itself(buffer) ? "has elements that share memory" : nullptr;
}

}  // namespace

size_t output_index(const std::vector<Spec>& outputs, std::string_view name) {
  const auto found = std::find_if(outputs.begin(), outputs.end(),
                                  [&](const Spec& spec) { return spec.name == name; });
  if (found != outputs.end()) return found - outputs.begin();
  std::vector<std::string_view> names;
  names.reserve(outputs.size());
  for (const Spec& spec : outputs) names.push_back(spec.name);
  fail(Fault::kInput, "the model has no output \"{}\"; {}. Other tensors are asked for at load",
       name, suggest(name, names));
}

void match_targets(const std::vector<Spec>& outputs, std::span<const Input> buffers,
                   const std::vector<Spec>& inputs, std::span<const TensorView* const> given,
                   std::vector<const TensorView*>& targets) {
  targets.assign(outputs.size(), nullptr);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const TensorView& buffer = *buffers[i].tensor;
    const size_t index = buffers[i].name != nullptr ? output_index(outputs, buffers[i].name) : i;
    if (index >= outputs.size()) {
      fail(Fault::kInput, "too many buffers were given; the model gives {}", names_of(outputs));
    }
    const auto refuse = [&](std::string_view reason) {
      fail(Fault::kInput, "the buffer for output \"{}\" {}", outputs[index].name, reason);
    };
    if (targets[index] != nullptr) refuse("is given twice");
    if (const char* reason = why_unwritable(buffer)) refuse(reason);
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (given[k] == nullptr || !overlaps(buffer, *given[k])) continue;
      refuse(fmt::format("overlaps input \"{}\"", inputs[k].name));
    }
    for (size_t k = 0; k < targets.size(); ++k) {
      if (targets[k] == nullptr || !overlaps(buffer, *targets[k])) continue;
      refuse(fmt::format("overlaps that for output \"{}\"", outputs[k].name));
    }
    targets[index] = &buffer;
  }
}

void aim_at(std::span<const TensorView* const> targets, std::vector<Tensor>& results) {
  results.resize(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    const TensorView* target = targets[i];
    if (target == nullptr || !is_dense(*target) || is_view_of(results[i], *target)) continue;
    results[i] = Tensor::borrow(target->dtype, target->shape, target->data);
  }
}

void check_target(const std::string& name, DType dtype, const Shape& shape, DType result_dtype,
                  const Shape& result_shape) {
  if (dtype == result_dtype && shape == result_shape) return;
  fail(Fault::kInput, "output \"{}\" is {} of shape {}, but its buffer is {} of shape {}", name,
       name_of(result_dtype), to_string(result_shape), name_of(dtype), to_string(shape));
}

void deliver(const std::vector<Spec>& outputs, std::span<const Tensor> results,
             std::span<const TensorView* const> targets) {
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i] == nullptr) continue;
    check_target(outputs[i].name, targets[i]->dtype, targets[i]->shape, results[i].dtype(),
                 results[i].shape());
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    const TensorView* target = targets[i];
    if (target == nullptr || target->data == results[i].data()) continue;
    const Shape dense = row_major_strides(target->shape, target->dtype);
    const StridedLoop<2> loop(target->shape,
                              {target->byte_strides.empty() ? dense : target->byte_strides, dense});
    copy_strided(loop, size_of(target->dtype), const_cast<void*>(target->data), results[i].data(),
                 0, loop.count());
  }
}

void deliver(const std::vector<Spec>& outputs, std::span<const Datum> results,
             std::span<const TensorView* const> targets) {
  std::vector<Tensor> tensors(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i] == nullptr) continue;
    if (results[i].kind() != ValueKind::kTensor) {
      fail(Fault::kInput, "output \"{}\" is of kind {}, and so cannot go to a buffer",
           outputs[i].name, name_of(results[i].kind()));
    }
    tensors[i] = results[i].tensor();
  }
  deliver(outputs, tensors, targets);
}

}  // namespace sprat
