#include "core/packages.h"

#include <algorithm>
#include <mutex>

#include "core/os.h"

namespace sprat {
namespace {

namespace fs = std::filesystem;

std::mutex named_mutex;
std::vector<fs::path>& named_folders = *new std::vector<fs::path>;

}  // namespace

void add_package_folder(const fs::path& folder) {
  const std::lock_guard lock(named_mutex);
  if (std::find(named_folders.begin(), named_folders.end(), folder) == named_folders.end()) {
    named_folders.push_back(folder);
  }
}

std::vector<fs::path> package_folders(std::string_view name) {
  std::unique_lock lock(named_mutex);
  std::vector<fs::path> folders = named_folders;
  lock.unlock();
  // In a wheel the library is site-packages/sprat/libsprat.so.0, or one folder further down.
  if (const fs::path own = os::own_file(); own.is_absolute()) {
    for (const char* packages : {"..", "../.."}) {
      folders.push_back(own.parent_path() / packages / name);
    }
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = os::environment(variable).value_or("");
    if (prefix.empty()) continue;
    for (const fs::path& python : entries_of(fs::path(prefix) / "lib")) {
      if (python.filename().string().starts_with("python3")) {
        folders.push_back(python / "site-packages" / name);
      }
    }
  }
  return folders;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

}  // namespace sprat
