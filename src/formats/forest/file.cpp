#include "formats/forest/file.h"

#include <algorithm>
#include <unordered_set>

#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::forest {
namespace {

Link link_named(std::string_view name) {
  if (name == "identity") return Link::kIdentity;
  if (name == "softmax") return Link::kSoftmax;
  if (name == "negated_exp") return Link::kNegatedExp;
  fail(Fault::kModel, "the estimator has the unknown link \"{}\"", name);
}

// With one list of classes for each target.
void set_classes(const Json& lists, Head& head) {
  std::vector<Json> labels;
  std::vector<int64_t> counts;
  for (const Json& list : lists.elements()) {
    const std::vector<Json> own = list.elements();
    labels.insert(labels.end(), own.begin(), own.end());
    counts.push_back(std::ssize(own));
  }
  if (counts == std::vector<int64_t>{2} && head.outputs() != 2)
    head.labelling = Labelling::kThreshold;
  if (head.labelling == Labelling::kNone) head.labelling = Labelling::kLargest;
  std::vector<int64_t> expected{2};
  if (head.labelling == Labelling::kLargest) {
    expected = head.class_counts.empty() ? std::vector{head.outputs()} : head.class_counts;
  }
  if (counts != expected) fail(Fault::kModel, "the estimator's classes do not fit its trees");
  head.classes = classes_of(labels);
}

void set_features(const Json& estimator, ForestFile& file) {
  if (const Json& list = estimator.optional("features"); !list.is_null()) {
    std::vector<std::string> names;
    for (const Json& name : list.elements()) names.emplace_back(name.string());
    file.name_features(std::move(names), false);
  }
  int64_t index = 0;
  for (const Json& list : estimator.optional("categories").elements()) {
    if (!list.is_null()) {
      file.feature(index).encoding = Encoding::kValue;
      file.feature(index).categories = categories_of(list);
      file.schema.encodes_arrays = true;
    }
    ++index;
  }
}

}  // namespace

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
  if (schema.feature_count > kMostListedFeatures) {
    fail(Fault::kLimit, "it has categories and {} features, but the limit for that is {}",
         schema.feature_count, kMostListedFeatures);
  }
  schema.features.resize(schema.feature_count);
  return schema.features[index];
}

std::shared_ptr<const Categories> categories_of(const Json& list) {
  auto categories = std::make_shared<Categories>();
  std::unordered_set<std::string> spellings;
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

void apply_estimator(std::string_view json, ForestFile& file) {
  const JsonFile parsed = JsonFile::of_text(json);
  const Json& estimator = parsed.root();
  file.expect_known_fields(estimator,
                           " absent both_probabilities categories classes features flat "
                           "label_threshold library link missing rounds stops_early ");
  if (!file.unsupported.empty()) return;
  Head& head = file.forest.head;
  set_features(estimator, file);
  file.schema.absent = estimator.number("absent", file.schema.absent);
  file.forest.channels.rounds |= estimator.number<int64_t>("rounds", 0) != 0;
  if (const Json& library = estimator.optional("library"); !library.is_null()) {
    file.format = file.producer = library.string();
    file.schema.sums_repeats = file.format == "sklearn";
  }
  if (const Json& missing = estimator.optional("missing"); !missing.is_null()) {
    file.forest.channels.missing = static_cast<float>(missing.number<double>());
  }
  if (const Json& link = estimator.optional("link"); !link.is_null()) {
    head.link = link_named(link.string());
    head.adds_complement = false;
  }
  if (const Json& classes = estimator.optional("classes"); !classes.is_null()) {
    set_classes(classes, head);
  }
  head.label_threshold = estimator.number("label_threshold", head.label_threshold);
  if (estimator.number<int64_t>("both_probabilities", 0) != 0) {
    head.adds_complement = head.outputs() == 1;
  }
  if (estimator.number<int64_t>("flat", 0) != 0) {
    const bool has_classes = head.labelling == Labelling::kLargest;
    head.lists_targets = has_classes && head.targets() > 1;
    if (!head.lists_targets) {
      head.margin_shape = head.outputs() == 1 && !has_classes ? Shape{} : Shape{head.outputs()};
    }
  }
}

}  // namespace sprat::forest
