#include "gpu/hosts/cuda/compiler.h"

#include <fmt/format.h>

namespace sprat::gpu::cuda {

// Kernels say fma() where they want it, so that a formula rounds as it does on the CPU.
Compiler::Compiler(void* library, int architecture)
    : api_{library},
      options_{fmt::format("--gpu-architecture=sm_{}", architecture), "--fmad=false",
               "--disable-warnings"} {}

std::string Compiler::identity() const {
  int major = 0;
  int minor = 0;
  api_.nvrtcVersion(&major, &minor);
  return fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(options_, " "));
}

std::string Compiler::compile(const KernelSource& source) const {
  const auto check = [&](int status, std::string_view log = {}) {
    if (status == 0) return;
    fail(Fault::kDevice, "cannot build kernel {} ({}): {}", source.name,
         api_.nvrtcGetErrorString(status), log);
  };
  void* created = nullptr;
  check(api_.nvrtcCreateProgram(&created, source.text.c_str(), source.name.c_str(), 0, nullptr,
                                nullptr));
  const auto destroy = [&](void* program) { api_.nvrtcDestroyProgram(&program); };
  const std::unique_ptr<void, decltype(destroy)> program(created, destroy);
  const auto read = [&](const auto& get_size, const auto& get_bytes) {
    size_t size = 0;
    check(get_size(program.get(), &size));
    std::string bytes(size, '\0');
    check(get_bytes(program.get(), bytes.data()));
    return bytes;
  };

  std::vector<const char*> options;
  options.reserve(options_.size());
  for (const std::string& option : options_) options.push_back(option.c_str());
  const int status =
      api_.nvrtcCompileProgram(program.get(), static_cast<int>(options.size()), options.data());
  const std::string log = read(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
  check(status, std::string_view(log).substr(0, log.find('\0')));
  return read(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
}

}  // namespace sprat::gpu::cuda
