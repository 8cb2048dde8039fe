#pragma once

#include <filesystem>
#include <vector>

#include "commands.h"

namespace sprat::cli {

enum class FileFormat { kNpy, kJson, kCsv };

// A file that `sprat run` writes.
struct Destination {
  std::filesystem::path path;  // With links followed.
  FileFormat format = FileFormat::kNpy;
  std::vector<const char*> outputs;
};

// Reads the -o arguments, and refuses before the run any that could not or must not be written.
std::vector<Destination> plan_destinations(const Source& source, const Model& model,
                                           const Arguments& arguments);

}  // namespace sprat::cli
