#include "gpu/hosts/cuda/driver_api.h"

#include "gpu/hosts/drivers.h"

namespace sprat::gpu::cuda {
namespace {

// As the driver numbers CUDA's versions.
constexpr int kVersion12 = 12000;
constexpr int kVersion13 = 13000;

const char* meaning_of(const DriverApi& api, int status) {
  const char* text = nullptr;
  return api.cuGetErrorString(status, &text) == 0 ? text : "unknown error";
}

int version_of(const DriverApi& api) {
  int version = 0;
  api.cuDriverGetVersion(&version);
  return version;
}

DriverApi start_driver() {
  std::string cause;
  void* library = os::open_library("libcuda.so.1", cause);
  if (library == nullptr) fail(Fault::kDevice, "NVIDIA's driver is not installed ({})", cause);
  const DriverApi api{library};
  if (const int status = api.cuInit(0); status != 0) {
    fail(Fault::kDevice, "NVIDIA's driver cannot start: {} (CUDA error {})",
         meaning_of(api, status), status);
  }
  if (const int version = version_of(api); version < kVersion12) {
    fail(Fault::kDevice, "NVIDIA's driver supports CUDA {}.{}, but 12.0 or later is needed",
         version / 1000, version % 1000 / 10);
  }
  return api;
}

}  // namespace

const DriverApi& driver() {
  static const DriverApi api = start_driver();
  return api;
}

void* open_toolkit_library(std::string_view stem, std::string_view pip_package) {
  if (version_of(driver()) >= kVersion13) return open_nvidia_library(stem, {13, 12}, pip_package);
  return open_nvidia_library(stem, {12}, fmt::format("{}-cu12", pip_package));
}

void check(int status, const char* call) {
  if (status == 0) return;
  fail(Fault::kDevice, "{} failed: {} (CUDA error {})", call, meaning_of(driver(), status), status);
}

ContextScope::~ContextScope() {
  void* popped = nullptr;
  driver().cuCtxPopCurrent_v2(&popped);
}

Owned own(void* context, void* handle, std::function<void(void*)> release) {
  return {handle, [context, release = std::move(release)](void* object) {
            // The push fails once the driver has shut down at exit, and has freed everything.
            if (drivers_are_lost() || driver().cuCtxPushCurrent_v2(context) != 0) return;
            release(object);
            void* popped = nullptr;
            driver().cuCtxPopCurrent_v2(&popped);
          }};
}

}  // namespace sprat::gpu::cuda
