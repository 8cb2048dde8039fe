#include "commands.h"
#include "json.h"

namespace sprat::cli {
namespace {

// An object that keeps its order takes quadratic time to parse, and a file's metadata may be long.
using Report = nlohmann::json;

std::string scalar_text(const Report& scalar) {
  if (scalar.is_null()) return "?";
  return scalar.is_string() ? scalar.get<std::string>() : scalar.dump();
}

std::string spec_text(const Report& spec) {
  if (spec.at("kind") == "map") {
    return fmt::format("map from {} to {}", scalar_text(spec.at("dtype")),
                       scalar_text(spec.at("element").at("dtype")));
  }
  if (spec.at("kind") != "tensor") {
    return fmt::format("{} of {}", scalar_text(spec.at("kind")), spec_text(spec.at("element")));
  }
  if (spec.at("shape").is_null()) return scalar_text(spec.at("dtype")) + ", any shape";
  std::vector<std::string> axes;
  for (const Report& axis : spec.at("shape")) axes.push_back(scalar_text(axis));
  return fmt::format("{} [{}]", scalar_text(spec.at("dtype")), fmt::join(axes, ", "));
}

void print_specs(std::string_view title, const Report& specs) {
  say("\n{}", title);
  for (const Report& spec : specs) say("  {}: {}", scalar_text(spec.at("name")), spec_text(spec));
}

// Prints an object or a list, unless it is empty.
void print_section(std::string_view title, const Report& entries) {
  if (entries.empty()) return;
  say("\n{}", title);
  for (const auto& entry : entries.items()) {
    say("  {}{}", entries.is_object() ? entry.key() + ": " : "", scalar_text(entry.value()));
  }
}

void print_forest(const Report& report) {
  constexpr size_t kFeaturesShown = 50;
  const Report& forest = report.at("forest");
  const std::string objective = scalar_text(forest.at("objective"));
  say("\nforest\n  {} trees of {} leaves in all, at most {} deep", scalar_text(forest.at("trees")),
      scalar_text(forest.at("leaves")), scalar_text(forest.at("depth")));
  if (!objective.empty()) say("  objective: {}", objective);
  say("  --outputs takes: {}",
      fmt::join(report.at("tensors").get<std::vector<std::string>>(), ", "));
  const Report& features = forest.at("features");
  if (!features.empty()) say("\nfeatures");
  for (size_t i = 0; i < std::min(features.size(), kFeaturesShown); ++i) {
    const Report& feature = features.at(i);
    std::string kind = feature.at("kind") == "number" ? "number" : "category";
    if (feature.contains("categories"))
      kind += fmt::format(", one of {}", feature.at("categories").size());
    say("  {}: {}",
        forest.at("names") == "none" ? std::to_string(i) : scalar_text(feature.at("name")), kind);
  }
  if (features.size() > kFeaturesShown)
    say("  and {} more; see --json", features.size() - kFeaturesShown);
}

}  // namespace

ExitStatus inspect(const Arguments& arguments) {
  const std::string text = Source(arguments.model, arguments.source_options).inspect();
  if (arguments.json) {
    fmt::print("{}\n", text);
    return kDone;
  }
  const Report report = Report::parse(text);
  const std::string producer = scalar_text(report.at("producer"));
  say("format: {}{}", scalar_text(report.at("format")),
      producer.empty() ? "" : ", from " + producer);
  say("size: {} parameters, {}", scalar_text(report.at("parameters")),
      bytes_text(report.at("weight_bytes")));
  print_specs("inputs", report.at("inputs"));
  print_specs("outputs", report.at("outputs"));
  if (report.contains("forest")) print_forest(report);
  print_section("metadata", report.at("metadata"));
  print_section("operator sets", report.at("opsets"));
  print_section("operators", report.at("operators"));
  print_section("external data", report.at("external_data"));
  print_section("unsupported", report.at("unsupported"));
  return kDone;
}

}  // namespace sprat::cli
