#include "formats/folder.h"

#include <fmt/format.h>

#include "formats/compiled/compiled.h"
#include "formats/gzip.h"

namespace sprat {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<const SourcePart*>;

// What SageMaker and DLR leave beside a model.
bool is_bystander(std::string_view name) {
  return name == "model-shapes.json" || name == "hyperparams.json" || name == "version.json" ||
         name == "libdlr.so" || name == compiled::kHexagonSkeleton;
}

Files ending_in(const Folder& folder, std::string_view ending) {
  Files found;
  for (const SourcePart& file : folder.files) {
    if (file.name.ends_with(ending) && !is_bystander(file.name)) found.push_back(&file);
  }
  return found;
}

std::string names_of(const Files& files) {
  constexpr size_t kShown = 8;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < std::min(files.size(), kShown); ++i) names.push_back(files[i]->name);
  return fmt::format("\"{}\"{}", fmt::join(names, "\", \""), files.size() > kShown ? ", ..." : "");
}

SourceBytes bytes_of(const SourcePart& file, const Folder& folder) {
  std::string label = fmt::format("\"{}\" in {}", file.name, folder.label);
  if (file.path.empty()) return SourceBytes(file.bytes, std::move(label));
  return {file.path, std::move(label), folder.unpacked};
}

void expect_one(const Files& files, std::string_view role, const Folder& folder) {
  if (files.size() <= 1) return;
  fail(Fault::kModel, "{} holds more than one {}: {}", folder.label, role, names_of(files));
}

std::optional<SourceBytes> only(const Folder& folder, std::string_view ending,
                                std::string_view role) {
  const Files files = ending_in(folder, ending);
  expect_one(files, role, folder);
  if (files.empty()) return std::nullopt;
  return bytes_of(*files[0], folder);
}

// Empty if the folder holds no compiled model. A library alone may be a model's custom operators.
std::optional<compiled::Files> compiled_files(const Folder& folder) {
  const bool is_hexagon = !ending_in(folder, compiled::kHexagonEnding).empty();
  std::optional<SourceBytes> library =
      only(folder, is_hexagon ? compiled::kHexagonEnding : ".so", "library");
  std::optional<SourceBytes> parameters = only(folder, ".params", ".params file");
  const bool has_executable = !ending_in(folder, ".ro").empty();
  if (!library && (parameters || has_executable)) {
    fail(Fault::kModel, "{} holds a {} file, but no library (.so) that TVM has compiled for it",
         folder.label, parameters ? ".params" : ".ro");
  }
  if (!library) return std::nullopt;
  if (!is_hexagon && !parameters && !has_executable && !ending_in(folder, ".onnx").empty() &&
      !compiled::is_model(*library)) {
    return std::nullopt;
  }
  std::optional<SourceBytes> graph;
  if (parameters) graph = only(folder, ".json", "graph (.json)");
  return compiled::Files{.label = folder.label,
                         .library = std::move(*library),
                         .graph = std::move(graph),
                         .parameters = std::move(parameters),
                         .meta = only(folder, ".meta", ".meta file"),
                         .has_relay_executable = has_executable,
                         .is_named_hexagon = is_hexagon,
                         .unpacked = folder.unpacked};
}

// Any file may be the model, so each is tried. One that is named like a model must be one.
std::unique_ptr<Source> open_only_model(const Folder& folder, const SourceOptions& options) {
  const Files candidates = ending_in(folder, "");
  Files models;
  std::unique_ptr<Source> source;
  std::pair<size_t, std::string> largest_failure;  // Most likely the one that was meant.
  for (const SourcePart* file : candidates) {
    size_t size = 0;
    try {
      SourceBytes bytes = bytes_of(*file, folder);
      size = bytes.view().size();
      // An archive can be made to hold itself.
      if (folder.unpacked && bytes.view().starts_with(kGzipMagic)) continue;
      source = open_file(std::move(bytes), options);
      models.push_back(file);
    } catch (const Error& error) {
      const bool is_expected = candidates.size() == 1 || file->name.ends_with(".onnx");
      if (is_expected || error.fault() != Fault::kModel) throw;
      largest_failure = std::max(largest_failure, {size, std::string("; ") + error.what()});
    }
    expect_one(models, "model", folder);
  }
  if (source) return source;
  if (folder.files.empty())
    fail(Fault::kModel, "{} holds no model: it has no files, and subfolders are not searched",
         folder.label);
  Files all;
  for (const SourcePart& file : folder.files) all.push_back(&file);
  fail(Fault::kModel, "{} holds no model that Sprat reads, only {}{}", folder.label, names_of(all),
       largest_failure.second);
}

}  // namespace

std::vector<SourcePart> files_in(const fs::path& folder) {
  std::vector<SourcePart> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename();
    if (std::error_code ignored; name.starts_with('.') || entry.is_directory(ignored)) continue;
    files.push_back({std::move(name), entry.path()});
  }
  if (error) fail(Fault::kModel, "cannot read \"{}\": {}", folder.string(), error.message());
  std::sort(files.begin(), files.end(),
            [](const SourcePart& a, const SourcePart& b) { return a.name < b.name; });
  return files;
}

std::unique_ptr<Source> open_folder(const Folder& folder, const SourceOptions& options) {
  if (std::optional<compiled::Files> files = compiled_files(folder)) {
    return compiled::open(std::move(*files), options);
  }
  for (const SourcePart* file : ending_in(folder, ".meta")) {
    // TensorFlow's checkpoints have that ending too, but are not JSON text.
    const SourceBytes meta = bytes_of(*file, folder);
    if (meta.text().starts_with('{') && meta.view().find('\0') == std::string_view::npos) {
      compiled::expect_no_effect(meta);
    }
  }
  return open_only_model(folder, options);
}

std::unique_ptr<Source> open_source(std::span<const SourcePart> parts,
                                    const SourceOptions& options) {
  Folder folder;
  std::vector<std::string> labels;
  for (const SourcePart& part : parts) {
    labels.push_back(part.path.empty() ? part.name : part.path.string());
    if (std::error_code absent; !part.path.empty() && fs::is_directory(part.path, absent)) {
      const std::vector<SourcePart> files = files_in(part.path);
      folder.files.insert(folder.files.end(), files.begin(), files.end());
      continue;
    }
    if (!part.path.empty()) os::MappedFile{part.path};  // A missing one must not pass unnoticed.
    folder.files.push_back(part);
    if (part.name.empty()) folder.files.back().name = part.path.filename();
  }
  folder.label = fmt::format("\"{}\"", fmt::join(labels, ":"));
  return open_folder(folder, options);
}

}  // namespace sprat
