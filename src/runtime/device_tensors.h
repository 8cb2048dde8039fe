// A caller's tensors that lie in a device's memory.
#pragma once

#include "gpu/device.h"
#include "runtime/inputs.h"

namespace sprat {

// An input error unless the tensor really lies on `device`.
void check_device_input(const TensorView& tensor, const Spec& spec, gpu::Device& device);

// Whether kernels can read the elements as they lie. Does not look at them.
bool is_dense_as(const TensorView& tensor, DType dtype);

// The tensor in the input's type and in row-major order, converted as one on the host would be.
Tensor copy_to_host(const TensorView& tensor, const Spec& spec, gpu::Queue& queue,
                    const Allocator& allocator);

// float32 for a float16 tensor; any other as it is.
Tensor widened(const Tensor& tensor, const Allocator& allocator);

}  // namespace sprat
