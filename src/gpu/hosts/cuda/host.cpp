#include <array>

#include "gpu/hosts/cuda/compiler.h"
#include "gpu/hosts/cuda/cublas.h"
#include "gpu/hosts/cuda/cudnn.h"
#include "gpu/hosts/cuda/queue.h"
#include "gpu/hosts/drivers.h"

namespace sprat::gpu {
namespace cuda {
namespace {

// Turing, the first with the tensor core instructions that the kernels use.
constexpr int kTensorCoreArchitecture = 75;

int attribute_of(int device, int name) {
  int value = 0;
  must(driver().cuDeviceGetAttribute, &value, name, device);
  return value;
}

int architecture_of(int device) {
  return 10 * attribute_of(device, kCapabilityMajor) + attribute_of(device, kCapabilityMinor);
}

int device_at(int index) {
  int device = 0;
  must(driver().cuDeviceGet, &device, index);
  return device;
}

// A library that Sprat's own kernels can stand in for. It is opened when first wanted.
template <class Wrapper>
class OptionalLibrary {
 public:
  const Wrapper* get(void* context) {
    std::call_once(opened_, [&] {
      try {
        library_.emplace(context);
      } catch (const Error& error) {
        cause_ = error.what();
      }
    });
    return library_ ? &*library_ : nullptr;
  }

  const std::string& cause() const { return cause_; }

 private:
  std::once_flag opened_;
  std::optional<Wrapper> library_;
  std::string cause_;
};

class CudaHost : public Host {
 public:
  explicit CudaHost(int index)
      : index_(index),
        device_(device_at(index)),
        compiler_(open_toolkit_library("nvrtc", "nvidia-cuda-nvrtc"), architecture_of(device_)) {
    std::array<char, 256> name{};
    must(driver().cuDeviceGetName, name.data(), name.size() - 1, device_);
    facts_ = {.description = name.data(),
              .compiler = compiler_.identity(),
              .compute_units = attribute_of(device_, kMultiprocessorCount),
              .has_tensor_cores = architecture_of(device_) >= kTensorCoreArchitecture,
              .has_libraries = true};
    facts_.work_between_stops = int64_t{facts_.compute_units} << 32;
    must(driver().cuDeviceTotalMem_v2, &facts_.memory_bytes, device_);
  }

  const HostFacts& facts() const override { return facts_; }

  Memory allocate(size_t bytes) override {
    const ContextScope scope(context());
    uint64_t block = 0;
    const int status = driver().cuMemAlloc_v2(&block, bytes);
    if (status == kOutOfMemory) return {};
    check(status, "cuMemAlloc");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives pointers as numbers.
    return own(context(), reinterpret_cast<void*>(block),
               [](void* handle) { driver().cuMemFree_v2(number_of({handle})); });
  }

  bool holds(const void* pointer, size_t bytes) override {
    const ContextScope scope(context());
    const auto is_here = [&](uint64_t place) {
      int index = -1;
      return driver().cuPointerGetAttribute(&index, kPointerDevice, place) == 0 && index == index_;
    };
    const auto first = reinterpret_cast<uintptr_t>(pointer);
    return is_here(first) && is_here(first + bytes - 1);
  }

  std::unique_ptr<Kernel> build(const KernelSource& source) override {
    return load(source.name, compiler_.compile(source));
  }

  std::unique_ptr<Kernel> load(const std::string& name, const std::string& binary) override {
    return std::make_unique<CudaKernel>(context(), name, binary);
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<CudaQueue>(context()); }

  std::optional<Routine> plan(const Product& problem, Address bias) override {
    const Cublas* library = cublas_.get(context());
    return library != nullptr ? library->plan(problem, bias) : std::nullopt;
  }

  std::optional<Routine> plan(const Convolution& problem, Address bias) override {
    // cuDNN opens cuBLASLt by a bare name, which the loader finds only if it is already open.
    cublas_.get(context());
    const Cudnn* library = cudnn_.get(context());
    return library != nullptr ? library->plan(problem, bias) : std::nullopt;
  }

  std::string missing_library(Library library) override {
    if (library == Library::kProducts) return cublas_.get(context()) ? "" : cublas_.cause();
    return cudnn_.get(context()) ? "" : cudnn_.cause();
  }

 private:
  // The primary context is the one that PyTorch and CuPy use, so their memory is valid in it. It
  // takes hundreds of megabytes, which merely listing the devices should not.
  void* context() {
    std::call_once(retained_, [&] { must(driver().cuDevicePrimaryCtxRetain, &context_, device_); });
    return context_;
  }

  int index_;
  int device_;
  Compiler compiler_;
  HostFacts facts_;
  std::once_flag retained_;
  void* context_ = nullptr;
  OptionalLibrary<Cublas> cublas_;
  OptionalLibrary<Cudnn> cudnn_;
};

int device_count() {
  int count = 0;
  must(driver().cuDeviceGetCount, &count);
  return count;
}

}  // namespace
}  // namespace cuda

const Driver kCuda{
    .name = "cuda",
    .device_count = cuda::device_count,
    .open = [](int index) -> std::unique_ptr<Host> {
      return std::make_unique<cuda::CudaHost>(index);
    },
};

}  // namespace sprat::gpu
