#include "gpu/hosts/opencl/api.h"

namespace sprat::gpu::opencl {
namespace {

void* open_loader() {
  std::string cause;
  void* library = os::open_library("libOpenCL.so.1", cause);
  if (library == nullptr) fail(Fault::kDevice, "OpenCL is not installed ({})", cause);
  return library;
}

const char* meaning_of(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of host memory";
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_INVALID_BINARY: return "the driver refuses the compiled kernel";
    case CL_INVALID_WORK_GROUP_SIZE: return "the device's work groups are too small";
    default: return "see CL/cl.h";
  }
}

}  // namespace

const Api& api() {
  static const Api loaded{open_loader()};
  return loaded;
}

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  fail(Fault::kDevice, "{} failed with error {}: {}", call, status, meaning_of(status));
}

}  // namespace sprat::gpu::opencl
