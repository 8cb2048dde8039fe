// An entry holds, for each file, its path, a zero byte, its size in decimal, a zero byte and
// itself.
#include "gpu/engine_folder.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <set>

#include "core/error.h"
#include "core/os.h"
#include "core/packages.h"

namespace sprat::gpu {
namespace {

namespace fs = std::filesystem;

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find('\0'));
  rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  return word;
}

bool unpack(std::string_view rest, const fs::path& folder) {
  while (!rest.empty()) {
    const fs::path name(take_word(rest));
    const std::string_view digits = take_word(rest);
    size_t size = SIZE_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (size > rest.size() || name.has_root_path() ||
        std::find(name.begin(), name.end(), "..") != name.end()) {
      return false;
    }
    std::error_code shows_below;
    fs::create_directories((folder / name).parent_path(), shows_below);
    if (!(std::ofstream(folder / name, std::ios::binary) << rest.substr(0, size)).flush())
      return false;
    rest.remove_prefix(size);
  }
  return true;
}

fs::path make_folder() {
  try {
    return os::make_temporary_folder();
  } catch (const Error& error) {
    throw Error(Fault::kDevice, error.what());
  }
}

}  // namespace

EngineFolder::EngineFolder() : path_(make_folder()), owner_(os::process_id()) {}

EngineFolder::~EngineFolder() {
  std::error_code ignored;
  if (os::process_id() == owner_) fs::remove_all(path_, ignored);
}

bool EngineFolder::restore(const KernelCache& cache, std::string_view key) {
  const std::optional<std::string> entry = cache.find(key);
  if (!entry || !unpack(*entry, path_)) {
    clear();
    return false;
  }
  restored_ = digest(*entry);
  return true;
}

bool EngineFolder::save(const KernelCache& cache, std::string_view key) const {
  const std::string entry = pack();
  return entry.empty() || digest(entry) == restored_ || cache.store(key, entry);
}

void EngineFolder::clear() {
  restored_.clear();
  for (const fs::path& entry : entries_of(path_)) fs::remove_all(entry);
}

std::string EngineFolder::pack() const {
  std::string entry;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(path_), {})) {
    if (!fs::is_regular_file(path)) continue;
    const os::MappedFile file(path);
    entry.append(path.lexically_relative(path_).string()) += '\0';
    entry.append(std::to_string(file.bytes().size())) += '\0';
    entry.append(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  }
  return entry;
}

}  // namespace sprat::gpu
