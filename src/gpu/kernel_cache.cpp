#include "gpu/kernel_cache.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <tuple>
#include <vector>

#include "core/os.h"

namespace sprat::gpu {
namespace {

namespace fs = std::filesystem;

// Only files that end in this are ever removed, since the user may name any folder.
constexpr std::string_view kExtension = ".sprat-kernel";
constexpr size_t kDigestLength = 32;

// Starts each file. It depends on the key too, so that a file under another's name is refused.
std::string checksum(std::string_view key, std::string_view binary) {
  return digest(binary, XXH3_64bits(key.data(), key.size()));
}

}  // namespace

std::string digest(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path KernelCache::default_folder() {
  const fs::path named = os::environment("XDG_CACHE_HOME").value_or("");
  if (named.is_absolute()) return named / "sprat";
  const fs::path home = os::environment("HOME").value_or("");
  return home.is_absolute() ? home / ".cache" / "sprat" : fs::path();
}

fs::path KernelCache::path_of(std::string_view key) const {
  return folder_ / digest(key).append(kExtension);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  const fs::path path = path_of(key);
  std::ostringstream stream;
  stream << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string content = std::move(stream).str();
  if (content.size() < kDigestLength) return std::nullopt;
  std::string binary = content.substr(kDigestLength);
  if (!content.starts_with(checksum(key, binary))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return binary;
}

bool KernelCache::store(std::string_view key, std::string_view binary) const {
  std::error_code error;
  fs::create_directories(folder_, error);
  const fs::path draft =
      folder_ / fmt::format("draft-{}-{}{}", os::process_id(), std::random_device()(), kExtension);
  std::ofstream file(draft, std::ios::binary);
  file << checksum(key, binary) << binary;
  file.close();
  if (file) fs::rename(draft, path_of(key), error);
  const bool is_stored = file && !error;
  if (!is_stored) fs::remove(draft, error);
  trim();
  return is_stored;
}

void KernelCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() != kExtension) continue;
    // Another process may remove an entry at any moment.
    const uintmax_t size = entry->file_size(error);
    if (error) continue;
    entries.emplace_back(entry->last_write_time(error), size, entry->path());
    total += size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, size, path] : entries) {
    if (total <= most_bytes_) break;
    fs::remove(path, error);
    total -= size;
  }
}

}  // namespace sprat::gpu
