#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace sprat::gpu {

// A hash of 128 bits, in hexadecimal.
std::string digest(std::string_view bytes, uint64_t seed = 0);

// Compiled kernels on disk, one file each, named by a hash of all that they were made from.
// Processes may share the folder, and anyone may empty it at any time.
class KernelCache {
 public:
  static constexpr uintmax_t kDefaultBytes = uintmax_t{256} << 20;

  explicit KernelCache(std::filesystem::path folder, uintmax_t most_bytes = kDefaultBytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // $XDG_CACHE_HOME/sprat or ~/.cache/sprat. Empty if the user has no home.
  static std::filesystem::path default_folder();

  const std::filesystem::path& folder() const { return folder_; }

  // Empty if the entry is missing or damaged.
  std::optional<std::string> find(std::string_view key) const;

  // Drops the entries used longest ago if the folder is over its size. False if it cannot write.
  bool store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  uintmax_t most_bytes_;
};

}  // namespace sprat::gpu
