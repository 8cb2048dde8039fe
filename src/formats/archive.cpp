// Unpacking a .tar.gz. libarchive brings many libraries with it, so it is opened only when needed.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include "core/limits.h"
#include "core/packages.h"
#include "formats/folder.h"
#include "formats/gzip.h"
#include "formats/onnx/external_data.h"

namespace sprat {
namespace {

namespace fs = std::filesystem;

template <class Function>
Function* find(const char* name) {
  static void* const kLibrary = [] {
    std::string cause;
    if (void* library = os::open_library("libarchive.so.13", cause)) return library;
    fail(Fault::kModel, "that needs Debian's package libarchive13 ({}); or unpack it", cause);
  }();
  return reinterpret_cast<Function*>(os::find_symbol(kLibrary, name));
}

#define SPRAT_ARCHIVE(function) find<decltype(function)>(#function)

class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    // A forked child leaves the folder to its parent.
    if (std::error_code ignored; os::process_id() == maker_) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_ = os::make_temporary_folder();
  int maker_ = os::process_id();
};

class Unpacker {
 public:
  Unpacker(std::string_view compressed, size_t limit, fs::path root)
      : limit_(limit), stream_(compressed, limit_), root_(std::move(root)) {
    SPRAT_ARCHIVE(archive_read_support_format_tar)(tar_.get());
    check(SPRAT_ARCHIVE(archive_read_open)(tar_.get(), this, nullptr, supply, nullptr));
  }

  void unpack_all() {
    archive_entry* entry = nullptr;
    size_t count = 0;
    while (check(SPRAT_ARCHIVE(archive_read_next_header)(tar_.get(), &entry)) != ARCHIVE_EOF) {
      if (++count > limits::kArchiveEntries) {
        fail(Fault::kLimit, "it has more than {} entries", limits::kArchiveEntries);
      }
      unpack_entry(entry);
    }
    while (!stream_.next().empty()) {
      // The checksum is at the very end.
    }
  }

 private:
  static la_ssize_t supply(archive* /*tar*/, void* self, const void** data) noexcept {
    auto& unpacker = *static_cast<Unpacker*>(self);
    try {
      const std::string_view block = unpacker.stream_.next();
      *data = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (...) {
      unpacker.stream_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  // A warning is about such things as a name that the locale cannot spell.
  la_ssize_t check(la_ssize_t status) const {
    if (stream_error_) std::rethrow_exception(stream_error_);
    if (status >= 0 || status == ARCHIVE_WARN) return status;
    const char* cause = SPRAT_ARCHIVE(archive_error_string)(tar_.get());
    fail(Fault::kModel, "it is damaged: {}", cause != nullptr ? cause : "it cannot be read");
  }

  // With no ".." in any name or link, no chain of links can lead out either.
  void unpack_entry(archive_entry* entry) {
    const char* name = SPRAT_ARCHIVE(archive_entry_pathname)(entry);
    if (name == nullptr) fail(Fault::kModel, "an entry has no name");
    const char* hard_link = SPRAT_ARCHIVE(archive_entry_hardlink)(entry);
    const char* soft_link = SPRAT_ARCHIVE(archive_entry_symlink)(entry);
    for (const char* place : {name, hard_link, soft_link}) {
      if (place == nullptr || onnx::is_local(place)) continue;
      fail(Fault::kModel, "its entry \"{}\" leads out of the archive's folder{}", name,
           place == name ? "" : fmt::format(", to \"{}\"", place));
    }
    if (std::count(name, name + std::strlen(name), '/') > limits::kNesting) {
      fail(Fault::kLimit, "its folders are nested more than {} deep", limits::kNesting);
    }
    const auto type = SPRAT_ARCHIVE(archive_entry_filetype)(entry);
    if (type == AE_IFDIR) return;
    const fs::path inner = fs::path(name).lexically_normal();
    if (folders_.contains(inner)) fail(Fault::kModel, "its entry \"{}\" replaces a folder", name);
    const fs::path path = root_ / inner;
    std::error_code error = make_folder(inner.parent_path());
    if (!error) fs::remove(path, error);  // A later entry replaces an earlier one.
    if (!error && hard_link != nullptr) {
      fs::create_hard_link(root_ / hard_link, path, error);
    } else if (!error && soft_link != nullptr) {
      fs::create_symlink(soft_link, path, error);
    } else if (!error && type == AE_IFREG && !write(entry, path)) {
      error = {errno, std::generic_category()};
    }
    if (error) fail(Fault::kModel, "cannot write its entry \"{}\": {}", name, error.message());
  }

  // A link is never taken for a folder, since through links a name could be nested at any depth.
  std::error_code make_folder(const fs::path& inner) {
    if (folders_.contains(inner)) return {};
    std::error_code error = make_folder(inner.parent_path());
    if (!error && !fs::create_directory(root_ / inner, error) && !error) {
      error = std::make_error_code(std::errc::not_a_directory);
    }
    folders_.insert(inner);
    if (++folder_count_ > limits::kArchiveEntries) {
      fail(Fault::kLimit, "it has more than {} folders", limits::kArchiveEntries);
    }
    return error;
  }

  bool write(archive_entry* entry, const fs::path& path) {
    const size_t claimed = SPRAT_ARCHIVE(archive_entry_size)(entry);
    if (claimed > limit_ - written_) GzipStream::too_large(limit_);
    std::ofstream file(path, std::ios::binary);
    const auto read = SPRAT_ARCHIVE(archive_read_data);
    for (la_ssize_t count = 0; file && (count = read(tar_.get(), block_.data(), block_.size()));) {
      check(count < 0 ? ARCHIVE_FATAL : count);
      // The holes of a sparse file are not in the stream, and may lie past the size it claims.
      if ((written_ += count) > limit_) GzipStream::too_large(limit_);
      file.write(block_.data(), count);
    }
    file.close();
    return !file.fail();
  }

  size_t limit_;
  size_t written_ = 0;
  GzipStream stream_;
  std::exception_ptr stream_error_;
  fs::path root_;
  std::set<fs::path> folders_{"", "."};  // Under the root.
  size_t folder_count_ = 0;
  std::vector<char> block_ = std::vector<char>(GzipStream::kBlockBytes);
  std::unique_ptr<archive, int (*)(archive*)> tar_{SPRAT_ARCHIVE(archive_read_new)(),
                                                   SPRAT_ARCHIVE(archive_read_free)};
};

bool is_tar(std::string_view compressed) {
  constexpr size_t kMagicOffset = 257;
  GzipStream stream(compressed, SIZE_MAX);
  const std::string_view start = stream.next();
  return start.size() > kMagicOffset && start.substr(kMagicOffset).starts_with("ustar");
}

// People archive a folder as often as its contents.
fs::path innermost(fs::path folder) {
  while (files_in(folder).empty()) {
    std::vector<fs::path> inner = entries_of(folder);
    std::erase_if(inner, [](const fs::path& path) {
      return path.filename().string().starts_with('.') || fs::is_symlink(path);
    });
    if (inner.size() != 1) break;
    folder = inner[0];
  }
  return folder;
}

// Each file is read in the search for the model, so a link counts as much as what it leads to.
void check_total(std::span<const SourcePart> files, size_t limit) {
  size_t total = 0;
  for (const SourcePart& file : files) {
    std::error_code dangling;
    const size_t size = fs::file_size(file.path, dangling);
    if (!dangling && (total += size) > limit) GzipStream::too_large(limit);
  }
}

}  // namespace

std::optional<Folder> unpack(const SourceBytes& archive) {
  if (!archive.view().starts_with(kGzipMagic)) return std::nullopt;
  try {
    if (!is_tar(archive.view())) return std::nullopt;
    const auto root = std::make_shared<const TemporaryFolder>();
    const size_t limit =
        std::max(limits::kArchiveFloor, limits::kArchiveRatio * archive.view().size());
    Unpacker(archive.view(), limit, root->path()).unpack_all();
    Folder folder{archive.label(), files_in(innermost(root->path())), root};
    check_total(folder.files, limit);
    return folder;
  } catch (const Error& error) {
    fail(error.fault(), "cannot unpack the gzip archive {}: {}", archive.label(), error.what());
  }
}

}  // namespace sprat
