// What each reader of a forest's file gives. Damage is a model error; settings that Sprat does not
// implement are listed.
#pragma once

#include <array>
#include <map>

#include "core/checked.h"
#include "forest/builder.h"
#include "forest/schema.h"
#include "formats/forest/json.h"

namespace sprat::forest {

struct ForestFile {
  Allowance allowance;
  std::string format;
  std::string producer = {};
  std::string objective = {};
  std::map<std::string, std::string> metadata = {};
  std::vector<std::string> unsupported = {};
  Schema schema = {};
  Forest forest = {};

  // Lists `what` as unsupported, once.
  void refuse(std::string what);

  // Refuses a field that is not among `known`, which has a space before and after each name. One
  // that a later version has added may change the result.
  void expect_known(std::string_view field, std::string_view known);
  void expect_known_fields(const Json& object, std::string_view known);

  // The entry of `known` that is named as the file's objective. Null if none is, which is refused.
  template <class Objective, size_t kCount>
  const Objective* find_objective(const std::array<Objective, kCount>& known) {
    for (const Objective& entry : known) {
      if (entry.name == objective) return &entry;
    }
    refuse(fmt::format("the objective \"{:.80}\"", objective));
    return nullptr;
  }

  // `is_default` says whether these are what the library calls features that have no names.
  void name_features(std::vector<std::string> names, bool is_default);
  Feature& feature(int64_t index);
};

ForestFile read_xgboost(const Json& root, size_t bytes);
ForestFile read_lightgbm(std::string_view text);
ForestFile read_catboost_binary(std::string_view bytes);
ForestFile read_catboost_json(const Json& root, size_t bytes);
ForestFile read_treelite(std::string_view bytes);

std::shared_ptr<const Categories> categories_of(const Json& list);

// A vector of strings, truth values, integers or floats.
Tensor classes_of(const std::vector<Json>& labels);

}  // namespace sprat::forest
