// How Sprat declares NVIDIA's interfaces, so that it builds without their headers. Each library has
// a list of functions and a list of constants, which tests/cpp/gpu holds against the real headers.
// Handles are void*, and enumerations are int.
#pragma once

#include <cstdint>
#include <string_view>

#include "gpu/hosts/entry.h"

#define SPRAT_DECLARE_ENTRY(name, ...) Entry<__VA_ARGS__> name = {library, #name};
#define SPRAT_DECLARE_CONSTANT(ours, theirs, value) inline constexpr int ours = value;

namespace sprat::gpu::cuda {

// Opens lib<stem>.so.<major> for the first of `majors` that is found: among the packages that pip
// installed, in the toolkit, or by the system's loader. Else a device error names `pip_package`.
void* open_nvidia_library(std::string_view stem, std::initializer_list<int> majors,
                          std::string_view pip_package);

}  // namespace sprat::gpu::cuda
