// NVRTC, which turns a kernel's source into machine code. It needs no driver.
#pragma once

#include <string>

#include "gpu/hosts/cuda/declarations.h"
#include "gpu/hosts/host.h"

// clang-format off
#define SPRAT_NVRTC_FUNCTIONS(X)                                                        \
  X(nvrtcVersion, int(int*, int*))                                                      \
  X(nvrtcGetErrorString, const char*(int))                                              \
  X(nvrtcCreateProgram, int(void**, const char*, const char*, int, const char* const*,  \
                            const char* const*))                                        \
  X(nvrtcDestroyProgram, int(void**))                                                   \
  X(nvrtcCompileProgram, int(void*, int, const char* const*))                           \
  X(nvrtcGetProgramLogSize, int(void*, size_t*))                                        \
  X(nvrtcGetProgramLog, int(void*, char*))                                              \
  X(nvrtcGetCUBINSize, int(void*, size_t*))                                             \
  X(nvrtcGetCUBIN, int(void*, char*))
// clang-format on

namespace sprat::gpu::cuda {

class Compiler {
 public:
  // `architecture` is the compute capability times ten, such as 90.
  Compiler(void* library, int architecture);

  // The version and the options.
  std::string identity() const;

  std::string compile(const KernelSource& source) const;

 private:
  struct Api {
    void* library;
    SPRAT_NVRTC_FUNCTIONS(SPRAT_DECLARE_ENTRY)
  };

  Api api_;
  std::vector<std::string> options_;
};

}  // namespace sprat::gpu::cuda
