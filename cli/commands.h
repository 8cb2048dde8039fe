#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::cli {

enum ExitStatus { kDone = 0, kFault = 1, kWrongUsage = 2 };

struct CsvOptions {
  std::vector<std::string> kept;
  std::optional<bool> has_header;
  std::optional<bool> tidies_categories;
  char decimal_mark = 0;  // Zero to tell it from the file.
};

struct Arguments {
  std::filesystem::path model;
  SourceOptions source_options;
  ModelOptions model_options;
  bool json = false;

  std::vector<std::string> files;  // [NAME=]FILE
  std::vector<std::string> texts;  // [NAME=]TEXT
  ImageOptions image;
  CsvOptions csv;
  double timeout = 0;

  std::vector<std::string> destinations;  // [NAME=]FILE
  size_t top = 0;
  std::filesystem::path labels;

  double seconds = 2;
  size_t runs = 0;  // Zero for as many as fit in `seconds`.
  bool profile = false;
};

ExitStatus inspect(const Arguments& arguments);
ExitStatus run(const Arguments& arguments);
ExitStatus bench(const Arguments& arguments);
ExitStatus check(const Arguments& arguments);
ExitStatus list_devices(const Arguments& arguments);

// Makes the model, and tells standard error of all that does not run as the options asked.
Model load(const Source& source, const Arguments& arguments);

// For before a run, since Ctrl-C would end the process with an archive still unpacked.
inline void close(Source&& source) { const Source last = std::move(source); }

}  // namespace sprat::cli
