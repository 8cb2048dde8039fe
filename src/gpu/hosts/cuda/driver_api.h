// The part of CUDA's driver interface that Sprat calls.
#pragma once

#include <memory>

#include "gpu/hosts/cuda/declarations.h"
#include "gpu/hosts/host.h"

// clang-format off
#define SPRAT_CUDA_FUNCTIONS(X)                                                         \
  X(cuInit, int(unsigned))                                                              \
  X(cuDriverGetVersion, int(int*))                                                      \
  X(cuGetErrorString, int(int, const char**))                                           \
  X(cuDeviceGetCount, int(int*))                                                        \
  X(cuDeviceGet, int(int*, int))                                                        \
  X(cuDeviceGetName, int(char*, int, int))                                              \
  X(cuDeviceGetAttribute, int(int*, int, int))                                          \
  X(cuDeviceTotalMem_v2, int(size_t*, int))                                             \
  X(cuDevicePrimaryCtxRetain, int(void**, int))                                         \
  X(cuCtxPushCurrent_v2, int(void*))                                                    \
  X(cuCtxPopCurrent_v2, int(void**))                                                    \
  X(cuMemAlloc_v2, int(uint64_t*, size_t))                                              \
  X(cuMemFree_v2, int(uint64_t))                                                        \
  X(cuMemHostAlloc, int(void**, size_t, unsigned))                                      \
  X(cuMemFreeHost, int(void*))                                                          \
  X(cuPointerGetAttribute, int(void*, int, uint64_t))                                   \
  X(cuMemcpyHtoDAsync_v2, int(uint64_t, const void*, size_t, void*))                    \
  X(cuMemcpyDtoHAsync_v2, int(void*, uint64_t, size_t, void*))                          \
  X(cuMemcpyDtoDAsync_v2, int(uint64_t, uint64_t, size_t, void*))                       \
  X(cuMemsetD8Async, int(uint64_t, unsigned char, size_t, void*))                       \
  X(cuModuleLoadData, int(void**, const void*))                                         \
  X(cuModuleGetFunction, int(void**, void*, const char*))                               \
  X(cuModuleUnload, int(void*))                                                         \
  X(cuLaunchKernel, int(void*, unsigned, unsigned, unsigned, unsigned, unsigned,        \
                        unsigned, unsigned, void*, void**, void**))                     \
  X(cuStreamCreate, int(void**, unsigned))                                              \
  X(cuStreamDestroy_v2, int(void*))                                                     \
  X(cuStreamSynchronize, int(void*))                                                    \
  X(cuStreamWaitEvent, int(void*, void*, unsigned))                                     \
  X(cuEventCreate, int(void**, unsigned))                                               \
  X(cuEventRecord, int(void*, void*))                                                   \
  X(cuEventDestroy_v2, int(void*))                                                      \
  X(cuStreamBeginCapture_v2, int(void*, int))                                           \
  X(cuStreamEndCapture, int(void*, void**))                                             \
  X(cuGraphInstantiateWithFlags, int(void**, void*, uint64_t))                          \
  X(cuGraphLaunch, int(void*, void*))                                                   \
  X(cuGraphDestroy, int(void*))                                                         \
  X(cuGraphExecDestroy, int(void*))

#define SPRAT_CUDA_CONSTANTS(X)                                                         \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                          \
  X(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                 \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                 \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                 \
  X(kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                             \
  X(kNonBlockingStream, CU_STREAM_NON_BLOCKING, 1)                                      \
  X(kUntimedEvent, CU_EVENT_DISABLE_TIMING, 2)                                          \
  X(kThreadLocalCapture, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)
// clang-format on

namespace sprat::gpu::cuda {

SPRAT_CUDA_CONSTANTS(SPRAT_DECLARE_CONSTANT)

struct DriverApi {
  void* library;
  SPRAT_CUDA_FUNCTIONS(SPRAT_DECLARE_ENTRY)
};

// Opens and starts the driver on first use.
const DriverApi& driver();

// Opens a library of the toolkit, in the newest major version that the driver can run.
void* open_toolkit_library(std::string_view stem, std::string_view pip_package);

void check(int status, const char* call);

template <class Signature, class... Arguments>
void must(const Entry<Signature>& entry, Arguments... arguments) {
  check(entry(arguments...), entry.name());
}

// Makes a context current for a scope, and gives the thread its own back afterwards.
class ContextScope {
 public:
  explicit ContextScope(void* context) { must(driver().cuCtxPushCurrent_v2, context); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();
};

// Owns a handle that `release` frees within `context`.
using Owned = std::shared_ptr<void>;
Owned own(void* context, void* handle, std::function<void(void*)> release);

inline uint64_t number_of(Address address) {
  return reinterpret_cast<uintptr_t>(address.block) + address.offset;
}

inline void* pointer_of(Address address) {
  return static_cast<std::byte*>(address.block) + address.offset;
}

}  // namespace sprat::gpu::cuda
