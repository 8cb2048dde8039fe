#pragma once

#include "gpu/kernel_cache.h"

namespace sprat::gpu {

// A private folder in which another library keeps the engines that it builds. Such libraries write
// in place and trust what they find, so between loads the folder is one entry of a KernelCache,
// which is written atomically, checked and bounded.
class EngineFolder {
 public:
  static constexpr uintmax_t kCacheBytes = uintmax_t{4} << 30;

  EngineFolder();
  EngineFolder(const EngineFolder&) = delete;
  EngineFolder& operator=(const EngineFolder&) = delete;
  ~EngineFolder();

  const std::filesystem::path& path() const { return path_; }

  // Fills the folder. False if the entry is missing or damaged, or the files cannot be written.
  bool restore(const KernelCache& cache, std::string_view key);

  // Stores the files, unless they are as they were restored. False if it cannot write.
  bool save(const KernelCache& cache, std::string_view key) const;

  void clear();

 private:
  std::string pack() const;

  std::filesystem::path path_;
  int owner_;             // A forked child leaves the folder to its parent.
  std::string restored_;  // The digest of the entry.
};

}  // namespace sprat::gpu
