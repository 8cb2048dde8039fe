#include "destinations.h"

#include <algorithm>

#include "files.h"
#include "json.h"

namespace sprat::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_read(const Source& source, const Model& model,
                                 const Arguments& arguments) {
  std::vector<fs::path> paths{arguments.model, arguments.labels};
  for (const std::string& file : arguments.files) {
    paths.push_back(parse_named_file(file, model.inputs()).path);
  }
  const fs::path& given = arguments.source_options.external_data;
  const fs::path folder = given.empty() ? arguments.model.parent_path() : given;
  for (const Json& location : Json::parse(source.external_data())) {
    paths.push_back(folder / location.get<std::string>());
  }
  return paths;
}

void check_writable(const fs::path& path, const std::vector<fs::path>& protected_files) {
  if (!fs::is_directory(fs::absolute(path).parent_path())) {
    fail(SPRAT_INPUT_ERROR, R"(cannot write "{}": its folder does not exist)", path.string());
  }
  if (!fs::exists(path)) return;
  if (!fs::is_regular_file(path)) {
    fail(SPRAT_INPUT_ERROR, R"(cannot write "{}": it is not a file)", path.string());
  }
  for (const fs::path& other : protected_files) {
    std::error_code ignored;
    if (fs::equivalent(path, other, ignored)) {
      fail(SPRAT_USAGE_ERROR, R"(-o would overwrite "{}", which this run reads)", other.string());
    }
  }
}

FileFormat format_of(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return FileFormat::kNpy;
  if (extension == ".json") return FileFormat::kJson;
  if (extension == ".csv") return FileFormat::kCsv;
  fail(SPRAT_USAGE_ERROR, R"(-o takes a .npy, .json or .csv file, not "{}")", path.string());
}

std::vector<const char*> outputs_named(const Model& model, const std::string& name) {
  std::vector<const char*> names;
  for (const sprat_spec* output : model.outputs()) {
    if (name.empty() || output->name == name) names.push_back(output->name);
  }
  if (names.empty()) {
    fail(SPRAT_USAGE_ERROR, R"(the model has no output "{}"; it gives {})", name,
         names_text(model.outputs()));
  }
  return names;
}

}  // namespace

std::vector<Destination> plan_destinations(const Source& source, const Model& model,
                                           const Arguments& arguments) {
  if (arguments.destinations.empty()) return {};
  const std::vector<fs::path> protected_files = files_read(source, model, arguments);
  std::map<fs::path, Destination> by_path;
  for (const std::string& argument : arguments.destinations) {
    const NamedFile file = parse_named_file(argument, model.outputs());
    const FileFormat format = format_of(file.path);
    check_writable(file.path, protected_files);
    const fs::path path = fs::weakly_canonical(fs::absolute(file.path));
    Destination& destination = by_path.try_emplace(path, Destination{path, format}).first->second;
    for (const char* name : outputs_named(model, file.name)) destination.outputs.push_back(name);
    if (destination.format == FileFormat::kNpy && destination.outputs.size() > 1) {
      fail(SPRAT_USAGE_ERROR,
           "a .npy file holds one output, and the model gives {}; use -o NAME=FILE.npy for each "
           "that you want, or -o FILE.json for all",
           names_text(model.outputs()));
    }
  }
  std::vector<Destination> destinations;
  destinations.reserve(by_path.size());
  for (auto& [path, destination] : by_path) destinations.push_back(std::move(destination));
  return destinations;
}

}  // namespace sprat::cli
