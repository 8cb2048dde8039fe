#include "gpu/steps/builder.h"

#include <algorithm>
#include <numeric>

#include "core/checked.h"
#include "gpu/operators.h"
#include "gpu/steps/elementwise.h"
#include "graph/evaluate.h"

namespace sprat::gpu {

Operand Builder::upload(const Tensor& tensor) const {
  const Memory memory = device_.allocate(tensor.bytes(), "the weights");
  if (tensor.bytes() > 0) {
    Team alone(1);
    device_.setup_queue().upload({memory.get()}, tensor.data(), tensor.bytes(), alone);
    device_.setup_queue().finish();
  }
  return {tensor.dtype(), Operand::Place::kFixed, 0, memory};
}

Operand Builder::input(size_t index) const {
  const Value& value = beneath_views(*site_.node().input(index));
  if (value.constant) {
    return *value.constant->derived(device_.name(),
                                    [&](const Tensor& tensor) { return upload(tensor); });
  }
  if (value.sizes) return upload(tensor_of_sizes(value, sizes_, site_.allocator()));
  return {value.dtype, Operand::Place::kInput, index};
}

std::optional<Operand> Builder::optional_input(size_t index) const {
  return site_.has_input(index) ? std::optional(input(index)) : std::nullopt;
}

Operand Builder::output(size_t index) const {
  return {site_.output_dtype(index), Operand::Place::kOutput, index};
}

Operand Builder::scratch(DType dtype, int64_t count) {
  check_count(count);
  const size_t offset = step_.scratch_bytes;
  const size_t bytes = byte_size(dtype, Shape{count});
  step_.scratch_bytes = checked_add(offset, round_up(bytes, kDeviceAlignment));
  return {dtype, Operand::Place::kScratch, offset};
}

Operand Builder::fault(std::function<void(int64_t)> throw_fault) {
  step_.throw_fault = std::move(throw_fault);
  return {DType::kInt64, Operand::Place::kFault};
}

Operand Builder::rearranged(size_t index, DType dtype, const Shape& shape,
                            const Shape& strides) const {
  const Constant& constant = *site_.node().input(index)->constant;
  if (dtype == constant.dtype() && strides == dense_strides(shape)) return input(index);
  const std::string key = fmt::format("{} {} {} {}", device_.name(), name_of(dtype),
                                      to_string(shape), to_string(strides));
  return *constant.derived(key, [&](const Tensor& tensor) {
    Operand target{dtype, Operand::Place::kFixed, 0,
                   device_.allocate(byte_size(dtype, shape), "the weights")};
    Builder copy(device_, site_, sizes_);
    copy.add_copy(shape, {target, dense_strides(shape)}, {upload(tensor), strides});
    copy.step().enqueue({.queue = device_.setup_queue()});
    device_.setup_queue().finish();
    return target;
  });
}

void Builder::add(const Launch& launch) { step_.tasks.push_back(launch.task(device_)); }

void Builder::add_copy(const Shape& shape, const Strided& target, const Strided& source) {
  add_formula(*this, kCopyFormula, shape, target, {source});
}

void check_count(int64_t elements) {
  if (elements <= kMostElements) return;
  fail(Fault::kLimit, "a tensor has {} elements, but the limit on a GPU is {}", elements,
       kMostElements);
}

int64_t pack_for(std::initializer_list<DType> dtypes, std::initializer_list<int64_t> multiples) {
  // Sixteen bytes are the widest access.
  int64_t pack = std::find(dtypes.begin(), dtypes.end(), DType::kFloat16) != dtypes.end() ? 8 : 4;
  for (const int64_t multiple : multiples) pack = std::gcd(pack, multiple);
  return pack < 4 ? 1 : pack;
}

}  // namespace sprat::gpu
