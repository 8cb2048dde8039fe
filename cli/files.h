#pragma once

#include <filesystem>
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

// Reads pipes too. Its errors leave the path to the caller.
Bytes read_file(const std::filesystem::path& path, uint64_t limit);

// Replaces no file until all are written, and leaves nothing behind on failure or Ctrl-C.
void write_files(const std::map<std::filesystem::path, std::string>& contents);

}  // namespace sprat::cli
