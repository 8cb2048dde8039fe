// CatBoost's JSON export.
#include <algorithm>
#include <charconv>

#include "formats/forest/catboost.h"

namespace sprat::forest {
namespace {

using namespace catboost;

Column read_column(const Json& feature) {
  const Json& id = feature.optional("feature_id");
  const Json& name = id.content.bytes.empty() ? feature.optional("feature_name") : id;
  return {feature["feature_index"].number<int64_t>(),
          feature["flat_feature_index"].number<int64_t>(), std::string(name.content.bytes),
          feature.optional("borders").list<float>(),
          feature.number<int64_t>("has_nans", 0) != 0 &&
              feature.optional("nan_value_treatment").content.bytes == "AsTrue"};
}

Combination read_combination(const Json& elements) {
  Combination combination;
  for (const Json& element : elements.items) {
    const std::string_view kind = element["combination_element"].string();
    if (kind == "float_feature") {
      combination.borders.emplace_back(element["float_feature_index"].number<int64_t>(),
                                       checked_border(element["border"].number<float>()));
    } else if (kind == "cat_feature_value") {
      combination.categories.push_back(element["cat_feature_index"].number<int64_t>());
    } else {
      combination.hashes.emplace_back(element["cat_feature_index"].number<int64_t>(),
                                      static_cast<int32_t>(element["value"].number<int64_t>()));
    }
  }
  return combination;
}

// The map is one flat list: each hash as a string, and then its numbers.
void read_statistics(const Json& table, Model& model) {
  Statistics& statistics = model.add_statistics(table["hash_stride"].number<int64_t>() - 1,
                                                table.number("counter_denominator", 0.0));
  for (const Json& item : table["hash_map"].items) {
    const std::string_view digits = item.content.bytes;
    if (!item.is_string()) {
      model.add_count(parse_number(digits).value_or(kNan));
    } else if (std::from_chars(digits.begin(), digits.end(), model.hashes.emplace_back()).ptr !=
               digits.end()) {
      fail(Fault::kModel, "\"hash_map\" has \"{:.40}\" where a hash must be", digits);
    }
  }
  statistics.count = model.hashes.size() - statistics.first_hash;
  if (const size_t numbers = model.counts.size() - statistics.first_number;
      numbers != statistics.count * statistics.width) {
    fail(Fault::kModel, "\"hash_map\" has {} entries, but must have {}", numbers,
         statistics.count * statistics.width);
  }
}

void read_counters(const Json& root, Model& model) {
  constexpr auto kTypes =
      std::to_array<std::string_view>({"Borders", "Buckets", "BinarizedTargetMeanValue",
                                       "FloatTargetMeanValue", "Counter", "FeatureFreq"});
  std::map<std::string_view, size_t> places;
  for (const Json& table : root.optional("ctr_data").items) {
    places[table.key] = model.statistics.size();
    read_statistics(table, model);
  }
  for (const Json& counter : root["features_info"].optional("ctrs").items) {
    const std::string_view name = counter["ctr_type"].string();
    const auto* type = std::find(kTypes.begin(), kTypes.end(), name);
    if (type == kTypes.end()) fail(Fault::kModel, "a counter has the unknown type \"{}\"", name);
    const auto place = places.find(counter["identifier"].string());
    if (place == places.end()) fail(Fault::kModel, "it lacks the statistics of a counter");
    model.add_counter(
        {model.number_of(read_combination(counter["elements"])),
         static_cast<CounterType>(type - kTypes.begin()), place->second,
         counter["target_border_idx"].number<int64_t>(), counter["prior_numerator"].number<float>(),
         counter["prior_denomerator"].number<float>(), counter["shift"].number<float>(),
         counter["scale"].number<float>()},
        counter["borders"].list<float>());
  }
}

void add_values(const Json& list, size_t depth, Model& model, std::vector<double>& all) {
  const std::vector<double> values = list.list<double>();
  if (all.empty()) model.outputs = static_cast<int64_t>(values.size() >> depth);
  if (values.size() != static_cast<size_t>(model.outputs) << depth || values.empty()) {
    fail(Fault::kModel, "tree {}: \"{}\" has {} entries", model.tree_sizes.size(), list.key,
         values.size());
  }
  all.insert(all.end(), values.begin(), values.end());
}

// Returns the node's place. Its depth is bounded by that of JSON.
int64_t add_node(const Json& node, Model& model, std::vector<double>& values) {
  const int64_t place = std::ssize(model.steps);
  const bool is_leaf = node.optional("split").is_null();
  model.steps.push_back({0, 0, std::ssize(values)});
  model.splits.push_back(is_leaf ? 0 : node["split"]["split_index"].number<int64_t>());
  if (is_leaf) {
    add_values(node["value"], 0, model, values);
    return place;
  }
  const int64_t left = add_node(node["left"], model, values);
  const int64_t right = add_node(node["right"], model, values);
  model.steps[place] = {left - place, right - place, 0};
  return place;
}

void read_trees(const Json& root, Model& model, std::vector<double>& values) {
  if (root.optional("oblivious_trees").key.empty()) {
    for (const Json& tree : root["trees"].items) {
      const int64_t first = add_node(tree, model, values);
      model.tree_sizes.push_back(std::ssize(model.steps) - first);
    }
    return;
  }
  for (const Json& tree : root["oblivious_trees"].items) {
    const std::vector<Json>& splits = tree["splits"].items;
    for (const Json& split : splits) model.splits.push_back(split["split_index"].number<int64_t>());
    add_values(tree["leaf_values"], std::min<size_t>(splits.size(), 32), model, values);
    model.tree_sizes.push_back(std::ssize(splits));
  }
}

}  // namespace

ForestFile read_catboost_json(const Json& root, size_t bytes) {
  ForestFile file{Allowance(bytes), "catboost", "CatBoost"};
  file.expect_known_fields(
      root, " ctr_data features_info model_info oblivious_trees scale_and_bias trees ");
  const Json& information = root.optional("model_info");
  for (const Json& entry : information.items) {
    if (entry.is_string() && is_metadata(entry.key))
      file.metadata[std::string(entry.key)] = entry.string();
  }
  const Json& classes = information.optional("class_params");
  Model model{.parameters = &information.optional("params"),
              .classes = classes.is_null() ? &information.optional("multiclass_params") : &classes};

  const Json& features = root["features_info"];
  file.expect_known_fields(features,
                           " cat_features_hash categorical_features ctrs float_features ");
  for (const Json& feature : features.optional("float_features").items) {
    model.numbers.push_back(read_column(feature));
  }
  for (const Json& feature : features.optional("categorical_features").items) {
    model.categories.push_back(read_column(feature));
    model.one_hots.push_back(
        {model.categories.back().index, feature.optional("values").list<int64_t>()});
  }
  read_counters(root, model);
  std::vector<double> values;
  read_trees(root, model, values);
  model.values = {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
  if (const std::vector<Json> pair = root.optional("scale_and_bias").elements(); !pair.empty()) {
    model.scale = counted(pair, "scale_and_bias", 2).front().number<double>();
    model.bias = pair.back().list<double>();
  }
  build(model, file);
  return file;
}

}  // namespace sprat::forest
