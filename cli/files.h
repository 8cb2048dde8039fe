#pragma once

#include <cstdio>
#include <filesystem>
#include <list>
#include <map>
#include <string>

#include "array.h"

namespace sprat::cli {

// An argument of the form [NAME=]FILE.
struct NamedFile {
  std::string name;  // Empty if none is given.
  std::filesystem::path path;
};

// Names and paths may both hold '=' and '/', so the model's own names are tried first.
NamedFile parse_named_file(const std::string& argument, Model::Specs specs);

const sprat_spec* find_spec(Model::Specs specs, std::string_view name);

// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

bool is_csv_name(const std::filesystem::path& path);

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// For reading. Its errors leave the path to the caller.
File open_file(const std::filesystem::path& path);

// Reads pipes too. Its errors leave the path to the caller.
Bytes read_file(const std::filesystem::path& path, uint64_t limit);

// A file under a temporary name, beside the one that it will replace. Nothing is left of it after a
// failure or Ctrl-C.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void write(std::string_view content);

  // Replaces no file until all are complete.
  friend void publish(std::list<Draft>& drafts);

 private:
  static void remove_all_and_raise(int signal);
  [[noreturn]] void refuse() const;

  static inline Draft* newest_ = nullptr;
  Draft* older_ = nullptr;
  std::filesystem::path target_;
  std::filesystem::path path_;
  File file_;
};

void write_files(const std::map<std::filesystem::path, std::string>& contents);

}  // namespace sprat::cli
