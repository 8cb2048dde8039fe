#include "files.h"

#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <random>

#include "text.h"

namespace sprat::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};

// Holds those signals back for its lifetime. The library's threads take none.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : kEndingSignals) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, &previous_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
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

bool is_csv_name(const fs::path& path) {
  return extension_of(path) == ".csv" || extension_of(path) == ".tsv";
}

File open_file(const fs::path& path) {
  File file(std::fopen(path.c_str(), "rb"));
  if (!file) fail(SPRAT_INPUT_ERROR, "{}", std::strerror(errno));
  return file;
}

Bytes read_file(const fs::path& path, uint64_t limit) {
  const File file = open_file(path);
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

Draft::Draft(const fs::path& target)
    : target_(target),
      path_(target.parent_path() / fmt::format(".sprat-{:08x}.tmp", std::random_device()())) {
  const Uninterrupted uninterrupted;
  for (const int signal : kEndingSignals) {
    if (std::signal(signal, remove_all_and_raise) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  file_.reset(std::fopen(path_.c_str(), "wbx"));
  if (!file_) refuse();
  std::error_code absent;
  const fs::file_status old = fs::status(target_, absent);
  if (!absent) fs::permissions(path_, old.permissions(), absent);
  older_ = std::exchange(newest_, this);
}

Draft::~Draft() {
  const Uninterrupted uninterrupted;
  unlink(path_.c_str());
  Draft** link = &newest_;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

void Draft::remove_all_and_raise(int signal) {
  for (const Draft* draft = newest_; draft != nullptr; draft = draft->older_) {
    unlink(draft->path_.c_str());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void Draft::refuse() const {
  fail(SPRAT_INPUT_ERROR, R"(cannot write "{}": {})", target_.string(), std::strerror(errno));
}

void Draft::write(std::string_view content) {
  if (std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size()) refuse();
}

void publish(std::list<Draft>& drafts) {
  for (Draft& draft : drafts) {
    if (std::fclose(draft.file_.release()) != 0) draft.refuse();
  }
  const Uninterrupted uninterrupted;
  for (const Draft& draft : drafts) fs::rename(draft.path_, draft.target_);
}

void write_files(const std::map<fs::path, std::string>& contents) {
  std::list<Draft> drafts;
  for (const auto& [path, content] : contents) drafts.emplace_back(path).write(content);
  publish(drafts);
}

}  // namespace sprat::cli
