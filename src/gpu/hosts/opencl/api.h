// The part of OpenCL 1.2 that Sprat calls.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "gpu/hosts/drivers.h"
#include "gpu/hosts/entry.h"

namespace sprat::gpu::opencl {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define SPRAT_OPENCL_ENTRY(name) Entry<decltype(::name)> name = {library, #name}

struct Api {
  void* library;
  SPRAT_OPENCL_ENTRY(clGetPlatformIDs);
  SPRAT_OPENCL_ENTRY(clGetDeviceIDs);
  SPRAT_OPENCL_ENTRY(clGetDeviceInfo);
  SPRAT_OPENCL_ENTRY(clCreateContext);
  SPRAT_OPENCL_ENTRY(clCreateCommandQueue);
  SPRAT_OPENCL_ENTRY(clReleaseCommandQueue);
  SPRAT_OPENCL_ENTRY(clCreateBuffer);
  SPRAT_OPENCL_ENTRY(clReleaseMemObject);
  SPRAT_OPENCL_ENTRY(clCreateProgramWithSource);
  SPRAT_OPENCL_ENTRY(clCreateProgramWithBinary);
  SPRAT_OPENCL_ENTRY(clBuildProgram);
  SPRAT_OPENCL_ENTRY(clGetProgramInfo);
  SPRAT_OPENCL_ENTRY(clGetProgramBuildInfo);
  SPRAT_OPENCL_ENTRY(clReleaseProgram);
  SPRAT_OPENCL_ENTRY(clCreateKernel);
  SPRAT_OPENCL_ENTRY(clReleaseKernel);
  SPRAT_OPENCL_ENTRY(clSetKernelArg);
  SPRAT_OPENCL_ENTRY(clEnqueueNDRangeKernel);
  SPRAT_OPENCL_ENTRY(clEnqueueFillBuffer);
  SPRAT_OPENCL_ENTRY(clEnqueueCopyBuffer);
  SPRAT_OPENCL_ENTRY(clEnqueueWriteBuffer);
  SPRAT_OPENCL_ENTRY(clEnqueueReadBuffer);
  SPRAT_OPENCL_ENTRY(clFinish);
};

// Opens the loader on first use.
const Api& api();

void check(cl_int status, const char* call);

template <class Signature, class... Arguments>
void must(const Entry<Signature>& entry, Arguments... arguments) {
  check(entry(arguments...), entry.name());
}

// For the calls that return an object and take the status last.
template <class Signature, class... Arguments>
auto create(const Entry<Signature>& entry, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* object = entry(arguments..., &status);
  check(status, entry.name());
  return object;
}

// The answer to one of the clGet...Info calls, whose last three arguments are left out.
template <class Signature, class... Arguments>
std::string query_text(const Entry<Signature>& entry, Arguments... arguments) {
  size_t size = 0;
  must(entry, arguments..., size_t{0}, nullptr, &size);
  std::string text(size, '\0');
  must(entry, arguments..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

struct Release {
  void operator()(cl_command_queue queue) const { call(api().clReleaseCommandQueue, queue); }
  void operator()(cl_mem memory) const { call(api().clReleaseMemObject, memory); }
  void operator()(cl_program program) const { call(api().clReleaseProgram, program); }
  void operator()(cl_kernel kernel) const { call(api().clReleaseKernel, kernel); }

  template <class Handle>
  static void call(const Entry<cl_int(Handle)>& release, Handle handle) {
    if (!drivers_are_lost()) release(handle);
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

}  // namespace sprat::gpu::opencl
