#include "formats/forest/file.h"

#include <algorithm>

#include "core/keyed_hash.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::forest {

void ForestFile::refuse(std::string what) {
  constexpr size_t kMostListed = 100;
  if (unsupported.size() < kMostListed &&
      std::find(unsupported.begin(), unsupported.end(), what) == unsupported.end()) {
    unsupported.push_back(std::move(what));
  }
}

void ForestFile::expect_known(std::string_view field, std::string_view known) {
  for (size_t at = known.find(field, 1); at < known.size(); at = known.find(field, at + 1)) {
    if (known[at - 1] == ' ' && known.substr(at + field.size()).starts_with(' ')) return;
  }
  refuse(fmt::format("the unknown field \"{:.80}\"", field));
}

void ForestFile::expect_known_fields(const Json& object, std::string_view known) {
  for (const Json& member : object.items) expect_known(member.key, known);
}

void ForestFile::name_features(std::vector<std::string> names, bool is_default) {
  if (std::ssize(names) != schema.feature_count) {
    fail(Fault::kModel, "it has {} names for {} features", names.size(), schema.feature_count);
  }
  schema.features.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) schema.features[i].name = std::move(names[i]);
  schema.naming = is_default ? Schema::Naming::kDefault : Schema::Naming::kGiven;
}

Feature& ForestFile::feature(int64_t index) {
  if (index < 0 || index >= schema.feature_count) {
    fail(Fault::kModel, "it names feature {}, but there are {}", index, schema.feature_count);
  }
  if (schema.features.empty()) {
    constexpr size_t kBytesInReport = 256;
    allowance.spend(schema.feature_count, kBytesInReport,
                    fmt::format("{} features", schema.feature_count));
    schema.features.resize(schema.feature_count);
  }
  return schema.features[index];
}

std::shared_ptr<const Categories> categories_of(const Json& list) {
  auto categories = std::make_shared<Categories>();
  KeyedSet<std::string> spellings;
  for (const Json& item : list.elements()) {
    // A table's cell could not say which of the two it is.
    if (!spellings.insert(item.spelling()).second) {
      fail(Fault::kModel, "a feature has the category {} both as a number and as text",
           item.spelling());
    }
    item.is_string() ? categories->add_name(item.spelling())
                     : categories->add_number(item.spelling());
  }
  return categories;
}

Tensor classes_of(const std::vector<Json>& labels) {
  std::vector<std::string> spellings;
  bool are_names = false;
  bool are_truths = true;
  bool are_integers = true;
  for (const Json& label : labels) {
    const std::string& spelling = spellings.emplace_back(label.spelling());
    are_names |= label.is_string();
    are_truths &= spelling == "true" || spelling == "false";
    are_integers &= spelling.find_first_not_of("-0123456789") == std::string::npos;
  }
  if (are_names) return ops::string_tensor(spellings, ops::attribute_allocator());
  const Json list{Json::Kind::kArray, "classes", {}, labels};
  const auto tensor = [&](const auto& elements) {
    return Tensor::of(elements, {std::ssize(labels)}, ops::attribute_allocator());
  };
  if (!are_truths) return are_integers ? tensor(list.list<int64_t>()) : tensor(list.list<double>());
  const std::vector<int64_t> truths = list.list<int64_t>();
  return tensor(std::vector<bool>(truths.begin(), truths.end()));
}

}  // namespace sprat::forest
