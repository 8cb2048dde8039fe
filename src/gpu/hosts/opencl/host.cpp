#include <algorithm>
#include <mutex>

#include "gpu/hosts/opencl/api.h"

namespace sprat::gpu {
namespace opencl {
namespace {

template <class T>
T device_fact(cl_device_id device, cl_device_info name) {
  T fact{};
  must(api().clGetDeviceInfo, device, name, sizeof(fact), &fact, nullptr);
  return fact;
}

bool is_gpu(cl_device_id device) {
  return (device_fact<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

// The devices of every platform, GPUs first.
std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    fail(Fault::kDevice, "no OpenCL driver is installed: the loader finds no platform");
  }
  std::vector<cl_platform_id> platforms(count);
  must(api().clGetPlatformIDs, count, platforms.data(), nullptr);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) {
      continue;
    }
    devices.resize(devices.size() + count);
    must(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count,
         devices.data() + devices.size() - count, nullptr);
  }
  std::stable_partition(devices.begin(), devices.end(), is_gpu);
  return devices;
}

cl_mem buffer_of(Address address) { return static_cast<cl_mem>(address.block); }

class OpenClKernel : public Kernel {
 public:
  OpenClKernel(Owned<cl_program> program, const std::string& name)
      : program_(std::move(program)),
        kernel_(create(api().clCreateKernel, program_.get(), name.c_str())) {}

  std::string binary() const override {
    size_t size = 0;
    must(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size,
         nullptr);
    std::string bytes(size, '\0');
    char* target = bytes.data();
    must(api().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARIES, sizeof(target), &target,
         nullptr);
    return bytes;
  }

  void enqueue(cl_command_queue queue, Grid grid, std::span<const Argument> arguments) const {
    // The arguments are state of the kernel until it has been queued.
    const std::lock_guard lock(mutex_);
    cl_uint next = 0;
    const auto pass = [&](const void* value, size_t size) {
      must(api().clSetKernelArg, kernel_.get(), next++, size, value);
    };
    for (const Argument& argument : arguments) {
      if (const auto* address = std::get_if<Address>(&argument)) {
        pass(&address->block, sizeof(address->block));
        pass(&address->offset, sizeof(address->offset));
      } else {
        std::visit([&](const auto& number) { pass(&number, sizeof(number)); }, argument);
      }
    }
    const size_t local = grid.threads;
    const size_t global = local * grid.groups;
    must(api().clEnqueueNDRangeKernel, queue, kernel_.get(), 1U, nullptr, &global, &local, 0U,
         nullptr, nullptr);
  }

 private:
  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  mutable std::mutex mutex_;
};

class OpenClQueue : public Queue {
 public:
  OpenClQueue(cl_context context, cl_device_id device)
      : queue_(create(api().clCreateCommandQueue, context, device, 0U)) {}

  void launch(const Kernel& kernel, Grid grid, std::span<const Argument> arguments) override {
    static_cast<const OpenClKernel&>(kernel).enqueue(queue_.get(), grid, arguments);
  }

  void fill(Address target, uint8_t byte, size_t bytes) override {
    enqueue(api().clEnqueueFillBuffer, buffer_of(target), &byte, sizeof(byte), target.offset,
            bytes);
  }

  void copy(Address target, Address source, size_t bytes) override {
    enqueue(api().clEnqueueCopyBuffer, buffer_of(source), buffer_of(target), source.offset,
            target.offset, bytes);
  }

  void upload(Address target, const void* source, size_t bytes, Team& /*team*/) override {
    enqueue(api().clEnqueueWriteBuffer, buffer_of(target), CL_TRUE, target.offset, bytes, source);
  }

  void download(void* target, Address source, size_t bytes) override {
    enqueue(api().clEnqueueReadBuffer, buffer_of(source), CL_FALSE, source.offset, bytes, target);
  }

  void finish() override { must(api().clFinish, queue_.get()); }

 private:
  // The queue is in order, so no call needs events.
  template <class Signature, class... Arguments>
  void enqueue(const Entry<Signature>& entry, Arguments... arguments) {
    must(entry, queue_.get(), arguments..., 0U, nullptr, nullptr);
  }

  Owned<cl_command_queue> queue_;
};

class OpenClHost : public Host {
 public:
  explicit OpenClHost(cl_device_id device)
      : device_(device),
        context_(create(api().clCreateContext, nullptr, 1U, &device_, nullptr, nullptr)),
        touching_(create(api().clCreateCommandQueue, context_, device_, 0U)) {
    const auto text = [&](cl_device_info name) {
      return query_text(api().clGetDeviceInfo, device_, name);
    };
    if ((device_fact<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if (!is_gpu(device_)) options_ += " -DON_CPU";
    facts_ = {
        .description = text(CL_DEVICE_NAME),
        .compiler = fmt::format("{} {} {} {}", text(CL_DEVICE_NAME), text(CL_DEVICE_VERSION),
                                text(CL_DRIVER_VERSION), options_),
        .memory_bytes = device_fact<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE),
        .compute_units =
            static_cast<int>(device_fact<cl_uint>(device_, CL_DEVICE_MAX_COMPUTE_UNITS)),
        .work_between_stops = int64_t{1} << (is_gpu(device_) ? 35 : 27),
    };
  }

  const HostFacts& facts() const override { return facts_; }

  Memory allocate(size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    Owned<cl_mem> owned(buffer);
    // A driver may look for the memory only when the buffer is first used.
    if (status == CL_SUCCESS) {
      const cl_uchar zero = 0;
      status = api().clEnqueueWriteBuffer(touching_.get(), buffer, CL_TRUE, 0, 1, &zero, 0, nullptr,
                                          nullptr);
    }
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_MEM_OBJECT_ALLOCATION_FAILURE) return {};
    check(status, "clCreateBuffer");
    return owned;
  }

  std::unique_ptr<Kernel> build(const KernelSource& source) override {
    const char* text = source.text.c_str();
    return finish_building(create(api().clCreateProgramWithSource, context_, 1U, &text, nullptr),
                           source.name);
  }

  std::unique_ptr<Kernel> load(const std::string& name, const std::string& binary) override {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const size_t size = binary.size();
    return finish_building(
        create(api().clCreateProgramWithBinary, context_, 1U, &device_, &size, &bytes, nullptr),
        name);
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<OpenClQueue>(context_, device_);
  }

 private:
  std::unique_ptr<Kernel> finish_building(cl_program created, const std::string& name) {
    Owned<cl_program> program(created);
    const cl_int status =
        api().clBuildProgram(created, 1, &device_, options_.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      fail(Fault::kDevice, "cannot build kernel {} (OpenCL error {}): {}", name, status,
           query_text(api().clGetProgramBuildInfo, created, device_, CL_PROGRAM_BUILD_LOG));
    }
    return std::make_unique<OpenClKernel>(std::move(program), name);
  }

  cl_device_id device_;
  cl_context context_;
  Owned<cl_command_queue> touching_;
  std::string options_ = "-cl-std=CL1.2 -w";
  HostFacts facts_;
};

}  // namespace
}  // namespace opencl

const Driver kOpenCl{
    .name = "opencl",
    .device_count = [] { return static_cast<int>(opencl::all_devices().size()); },
    .open = [](int index) -> std::unique_ptr<Host> {
      return std::make_unique<opencl::OpenClHost>(opencl::all_devices().at(index));
    },
};

}  // namespace sprat::gpu
