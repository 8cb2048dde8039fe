#include "formats/forest/estimator.h"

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

void apply_estimator(std::string_view json, ForestFile& file) {
  const JsonFile parsed = JsonFile::of_text(json);
  const Json& estimator = parsed.root();
  file.expect_known_fields(estimator,
                           " absent both_probabilities categories classes features flat "
                           "label_threshold library link missing rounds stops_early ");
  if (!file.unsupported.empty()) return;
  // Either would put NaN where a counter needs a hash.
  if (file.format == "catboost" &&
      !(estimator.optional("categories").is_null() && estimator.optional("missing").is_null())) {
    fail(Fault::kModel, "the estimator is not one of CatBoost's");
  }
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
