#include "runtime/device_tensors.h"

#include "runtime/convert.h"

namespace sprat {
namespace {

std::byte* first_byte(const TensorView& tensor, const Extent& extent) {
  return static_cast<std::byte*>(const_cast<void*>(tensor.data)) + extent.begin;
}

}  // namespace

void check_device_input(const TensorView& tensor, const Spec& spec, gpu::Device& device) {
  const Extent extent = extent_of(tensor);
  if (extent.bytes > 0 && !device.host().holds(first_byte(tensor, extent), extent.bytes)) {
    fail(Fault::kInput, "input \"{}\" does not lie in the memory of {}", spec.name, device.name());
  }
}

bool is_dense_as(const TensorView& tensor, DType dtype) {
  if (tensor.dtype != dtype) return false;
  auto stride = static_cast<int64_t>(size_of(dtype));
  for (size_t axis = tensor.byte_strides.size(); axis-- > 0; stride *= tensor.shape[axis]) {
    if (tensor.shape[axis] > 1 && tensor.byte_strides[axis] != stride) return false;
  }
  return true;
}

Tensor copy_to_host(const TensorView& tensor, const Spec& spec, gpu::Queue& queue,
                    const Allocator& allocator) {
  const Extent extent = extent_of(tensor);
  const Buffer bytes = allocator.allocate(extent.bytes, "a copy of an input");
  if (extent.bytes > 0) queue.download(bytes.data(), {first_byte(tensor, extent)}, extent.bytes);
  queue.finish();
  return convert({tensor.dtype, tensor.shape, tensor.byte_strides, bytes.data() - extent.begin},
                 spec, allocator);
}

Tensor widened(const Tensor& tensor, const Allocator& allocator) {
  if (tensor.dtype() != DType::kFloat16) return tensor;
  return convert({tensor.dtype(), tensor.shape(), {}, tensor.data()}, {.dtype = DType::kFloat32},
                 allocator);
}

}  // namespace sprat
