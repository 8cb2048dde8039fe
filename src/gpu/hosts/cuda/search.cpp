// Finding NVIDIA's libraries. Those that pip installs are outside the loader's path.
#include <vector>

#include "core/packages.h"
#include "gpu/hosts/cuda/declarations.h"

namespace sprat::gpu {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> library_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& packages : package_folders("nvidia")) {
    for (const fs::path& package : entries_of(packages)) folders.push_back(package / "lib");
  }
  const std::string toolkit = os::environment("CUDA_HOME").value_or("");
  folders.push_back(fs::path(toolkit.empty() ? "/usr/local/cuda" : toolkit) / "lib64");
  return folders;
}

// NVRTC opens its companion by a bare name, which the loader finds only if it is already open.
void open_companions(const fs::path& folder, std::string_view stem) {
  const std::string prefix = fmt::format("lib{}-builtins.so.", stem);
  for (const fs::path& file : entries_of(folder)) {
    std::string ignored;
    if (file.filename().string().starts_with(prefix)) os::open_library(file, ignored);
  }
}

}  // namespace

void* cuda::open_nvidia_library(std::string_view stem, std::initializer_list<int> majors,
                                std::string_view pip_package) {
  const std::vector<fs::path> folders = library_folders();
  std::string cause;
  for (const int major : majors) {
    const std::string name = fmt::format("lib{}.so.{}", stem, major);
    // Pip's copy comes first: it is the one that PyTorch will open in the same process.
    for (const fs::path& folder : folders) {
      if (std::error_code absent; !fs::exists(folder / name, absent)) continue;
      open_companions(folder, stem);
      if (void* library = os::open_library(folder / name, cause)) return library;
    }
    std::string loader_cause;
    if (void* library = os::open_library(name, loader_cause)) return library;
    if (cause.empty()) cause = loader_cause;
  }
  fail(Fault::kDevice, "cannot open lib{} ({}); `pip install {}` provides it", stem, cause,
       pip_package);
}

}  // namespace sprat::gpu
