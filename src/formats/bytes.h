#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/os.h"

namespace sprat {

// The bytes of a file, or of the caller's memory, as a reader sees them.
class SourceBytes {
 public:
  explicit SourceBytes(std::span<const std::byte> bytes, std::string label = "the model")
      : label_(std::move(label)), bytes_(bytes) {}

  explicit SourceBytes(const std::filesystem::path& path)
      : SourceBytes(path, '"' + path.string() + '"', nullptr) {}

  // The file's folder lasts as long as `folder_owner` does.
  SourceBytes(const std::filesystem::path& path, std::string label,
              std::shared_ptr<const void> folder_owner)
      : label_(std::move(label)),
        folder_owner_(std::move(folder_owner)),
        file_(std::make_unique<os::MappedFile>(path)),
        path_(std::filesystem::absolute(path)),
        bytes_(file_->bytes()) {}

  const std::string& label() const { return label_; }

  // Absolute, so that a change of the working folder does no harm. Empty for memory.
  const std::optional<std::filesystem::path>& path() const { return path_; }

  std::string_view view() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

  // view(), less the byte order mark and the blank space that text may start with.
  std::string_view text() const {
    return view().substr(std::min(view().find_first_not_of("\xef\xbb\xbf \t\r\n"), bytes_.size()));
  }

  // Copies a part of view().
  void read(std::string_view part, void* target) const {
    if (part.empty()) return;
    // For less than a page, the system call costs more than it saves.
    if (file_ && part.size() >= 4096) return file_->read(std::as_bytes(std::span(part)), target);
    std::memcpy(target, part.data(), part.size());
  }

 private:
  std::string label_;
  std::shared_ptr<const void> folder_owner_;
  std::unique_ptr<os::MappedFile> file_;
  std::optional<std::filesystem::path> path_;
  std::span<const std::byte> bytes_;
};

}  // namespace sprat
