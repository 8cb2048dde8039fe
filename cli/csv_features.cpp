#include "csv_features.h"

#include <nlohmann/json.hpp>

#include "text.h"

namespace sprat::cli {
namespace {

using Kind = CsvFeature::Kind;

// Far above any real table.
constexpr int64_t kMostFeatures = 1 << 24;

size_t checked_count(int64_t count) {
  if (count > kMostFeatures) {
    fail(SPRAT_LIMIT_ERROR, "the model has {} features, but the limit for CSV is {}", count,
         kMostFeatures);
  }
  return count;
}

bool takes_integers(const sprat_spec& input) {
  return input.dtype == SPRAT_INT64 || input.dtype == SPRAT_UINT64;
}

CsvFeatures of_forest(const Source& source, const sprat_spec& input) {
  const auto report = nlohmann::json::parse(source.inspect());
  const nlohmann::json& forest = report.at("forest");
  CsvFeatures features{CsvFeatures::Form::kTable, checked_count(input.shape[1])};
  features.has_names = forest.at("names") != "none";
  features.needs_names = forest.at("names") == "given";
  features.refuses_new_categories = forest.at("new_categories") == "refused";
  for (const nlohmann::json& entry : forest.at("features")) {
    CsvFeature& feature = features.list.emplace_back(CsvFeature{entry.at("name")});
    if (entry.at("kind") == "hashed") feature.kind = Kind::kText;
    if (!entry.contains("categories")) continue;
    feature.kind = Kind::kCategory;
    feature.categories = entry.at("categories");
  }
  return features;
}

}  // namespace

CsvFeatures CsvFeatures::of(const Source& source, const Model& model) {
  std::vector<const sprat_spec*> inputs;
  for (const sprat_spec* input : model.inputs()) {
    if (input->unused == 0) inputs.push_back(input);
  }
  if (inputs.size() == 1 && inputs[0]->takes_tables != 0) return of_forest(source, *inputs[0]);
  if (inputs.size() == 1 && inputs[0]->rank == 2 && inputs[0]->shape[1] > 0 &&
      inputs[0]->dtype != SPRAT_STRING) {
    return {.form = Form::kMatrix,
            .count = checked_count(inputs[0]->shape[1]),
            .plain = {.is_integer = takes_integers(*inputs[0])}};
  }
  CsvFeatures features{
      .form = Form::kInputs, .count = inputs.size(), .has_names = true, .needs_names = true};
  for (const sprat_spec* input : inputs) {
    if (input->rank != 1 && !(input->rank == 2 && input->shape[1] == 1)) {
      fail(
          SPRAT_INPUT_ERROR,
          R"(CSV is for a model with one input of [rows, features], or an input for each column, but "{}" is neither)",
          input->name);
    }
    features.list.push_back({input->name,
                             input->dtype == SPRAT_STRING ? Kind::kText : Kind::kNumber,
                             takes_integers(*input)});
  }
  if (inputs.empty()) fail(SPRAT_INPUT_ERROR, "the model needs no input");
  return features;
}

}  // namespace sprat::cli
