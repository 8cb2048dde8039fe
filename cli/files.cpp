#include "files.h"

#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <list>
#include <random>

#include "text.h"

namespace sprat::cli {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// Holds a signal back for its lifetime. At any other time, ending at once loses nothing.
template <int kSignal>
class Deferred {
 public:
  Deferred() : previous_(std::signal(kSignal, [](int) { arrived_ = 1; })) {}
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;
  ~Deferred() {
    std::signal(kSignal, previous_);
    if (arrived_ != 0) std::raise(kSignal);
  }

 private:
  static inline volatile std::sig_atomic_t arrived_ = 0;
  void (*previous_)(int);
};

// A file under a temporary name, beside the one that it will replace.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_(target),
        path_(target.parent_path() / fmt::format(".sprat-{:08x}.tmp", std::random_device()())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  void write(std::string_view content) const {
    File file(std::fopen(path_.c_str(), "wbx"));
    if (file && fs::exists(target_)) fs::permissions(path_, fs::status(target_).permissions());
    if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
        std::fclose(file.release()) != 0) {
      fail(SPRAT_INPUT_ERROR, R"(cannot write "{}": {})", target_.string(), std::strerror(errno));
    }
  }

  void publish() const { fs::rename(path_, target_); }

 private:
  fs::path target_;
  fs::path path_;
};

}  // namespace

const sprat_spec* find_spec(Model::Specs specs, std::string_view name) {
  for (const sprat_spec* spec : specs) {
    if (spec->name == name) return spec;
  }
  return nullptr;
}

NamedFile parse_named_file(const std::string& argument, Model::Specs specs) {
  for (const sprat_spec* spec : specs) {
    const std::string prefix = std::string(spec->name) + '=';
    if (argument.starts_with(prefix)) return {spec->name, argument.substr(prefix.size())};
  }
  const size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals >= argument.find('/') || fs::exists(argument, ignored)) return {"", argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return extension;
}

Bytes read_file(const fs::path& path, uint64_t limit) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail(SPRAT_INPUT_ERROR, "{}", std::strerror(errno));
  const auto check_size = [&](uint64_t size) {
    if (size <= limit) return;
    fail(SPRAT_LIMIT_ERROR, "it is larger than the memory limit of {} bytes", limit);
  };

  Bytes content;
  if (fs::is_regular_file(path)) {
    check_size(fs::file_size(path));
    content.reserve(fs::file_size(path));
  }
  std::array<char, 1 << 16> chunk{};
  while (const size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    check_size(content.size() + size);
    content.insert(content.end(), chunk.data(), chunk.data() + size);
  }
  if (std::ferror(file.get()) != 0) fail(SPRAT_INPUT_ERROR, "{}", std::strerror(errno));
  return content;
}

void write_files(const std::map<fs::path, std::string>& contents) {
  const Deferred<SIGINT> interrupt;
  const Deferred<SIGTERM> termination;
  const Deferred<SIGXFSZ> size_limit;
  std::list<Draft> drafts;
  for (const auto& [path, content] : contents) drafts.emplace_back(path).write(content);
  for (const Draft& draft : drafts) draft.publish();
}

}  // namespace sprat::cli
