#include "formats/forest/catboost.h"

#include <algorithm>
#include <numeric>

namespace sprat::forest::catboost {
namespace {

const Column& column_at(const std::map<int64_t, const Column*>& columns, int64_t index) {
  const auto found = columns.find(index);
  if (found == columns.end()) fail(Fault::kModel, "it uses feature {}, which it lacks", index);
  return *found->second;
}

void set_features(const Model& model, ForestFile& file) {
  Schema& schema = file.schema;
  int64_t named = 0;
  int64_t numbered = 0;
  for (const std::vector<Column>* columns : {&model.numbers, &model.categories}) {
    for (const Column& column : *columns) {
      named += column.name.empty() ? 0 : 1;
      numbered += column.name == std::to_string(column.position) ? 1 : 0;
      schema.feature_count =
          std::max(schema.feature_count, checked_add<int64_t>(column.position, 1));
    }
  }
  if (named == 0 && model.categories.empty()) return;
  for (const std::vector<Column>* columns : {&model.numbers, &model.categories}) {
    for (const Column& column : *columns) {
      const bool is_category = columns == &model.categories;
      file.feature(column.position) = {column.name,
                                       is_category ? Encoding::kHash : Encoding::kNumber};
    }
  }
  schema.encodes_arrays = !model.categories.empty();
  if (named == 0 || named != std::ssize(model.numbers) + std::ssize(model.categories)) return;
  // Dropping unused features leaves gaps. No tree reads those, so any column will do for them.
  const Feature stand_in = schema.features.back();
  constexpr size_t kCopies = 8;  // A report makes some, and escapes them.
  for (Feature& feature : schema.features) {
    if (!feature.name.empty()) continue;
    file.allowance.spend(stand_in.name.size(), kCopies, "features' names");
    feature = stand_in;
  }
  schema.naming = numbered == named ? Schema::Naming::kDefault : Schema::Naming::kGiven;
}

// What CatBoostClassifier.predict_proba or CatBoostRegressor.predict does for the loss.
void set_link(std::string_view loss, bool has_classes, Head& head) {
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), loss) != names.end();
  };
  if (is_among({"Poisson", "Tweedie"})) {
    head.link = Link::kExp;
  } else if (loss == "RMSEWithUncertainty" && head.outputs() == 2) {
    head.link = Link::kMeanAndVariance;
  } else if (has_classes || is_among({"Logloss", "CrossEntropy", "Focal", "MultiClass",
                                      "MultiClassOneVsAll", "MultiLogloss", "MultiCrossEntropy"})) {
    const bool is_pairs = head.outputs() == 1 || is_among({"MultiLogloss", "MultiCrossEntropy"});
    head.link = is_pairs || loss == "MultiClassOneVsAll" ? Link::kSigmoid : Link::kSoftmax;
    head.labelling = is_pairs ? Labelling::kThreshold : Labelling::kLargest;
    head.adds_complement = head.outputs() == 1;
  }
}

// `places` receives where each of the trees' outputs goes. A class that the user named and training
// did not see has none, and a margin of minus infinity.
Head read_head(const Model& model, std::vector<int64_t>& places, ForestFile& file) {
  if (const Json& loss = model.parameters->optional("loss_function").optional("type");
      loss.is_string()) {
    file.objective = loss.string();
  } else if (const auto entry = file.metadata.find("loss_function"); entry != file.metadata.end()) {
    file.objective =
        JsonFile::of_text(entry->second).root()["type"].string();  // Of a sum of models.
  }
  const Json& classes = *model.classes;
  const std::vector<Json> names = classes.optional("class_names").elements();
  const std::vector<double> seen = classes.optional("class_to_label").list<double>();
  const int64_t listed = std::max(std::ssize(names), classes.number<int64_t>("classes_count", 0));
  const bool is_spread = model.outputs > 1 && listed > 0 && std::ssize(seen) == model.outputs;
  Head head =
      Head::of(checked_outputs(is_spread ? listed : model.outputs, "outputs"), DType::kFloat64);
  std::fill(head.base.begin(), head.base.end(), -std::numeric_limits<double>::infinity());
  for (int64_t i = 0; i < checked_outputs(model.outputs, "outputs"); ++i) {
    if (is_spread && !(seen[i] >= 0 && seen[i] < static_cast<double>(listed))) {
      fail(Fault::kModel, "it has class {}, but there are {}", seen[i], listed);
    }
    places.push_back(is_spread ? static_cast<int64_t>(seen[i]) : i);
    head.base[places.back()] = model.bias.empty()       ? 0
                               : model.bias.size() == 1 ? model.bias.front()
                                                        : part_of(model.bias, i, 1, "bias").front();
  }
  set_link(file.objective, !seen.empty(), head);

  const int64_t labels = head.labelling == Labelling::kLargest ? head.outputs() : 2;
  if (head.labelling == Labelling::kLargest || head.adds_complement) {
    if (std::ssize(names) == labels) head.classes = classes_of(names);
    if (listed == 0 && std::ssize(seen) == labels) {
      head.classes = classes_of(classes["class_to_label"].elements());
    }
  }
  if (const auto found = file.metadata.find("binclass_probability_threshold");
      found != file.metadata.end()) {
    const double probability = parse_number(found->second).value_or(0.5);
    head.label_threshold = std::log(probability / (1 - probability));
  }
  return head;
}

// The list that splits are places in. Rows for which a test holds go right.
std::vector<Test> list_tests(const Model& model, Builder& builder) {
  const FeatureChannels channels(model, builder);
  size_t count = model.borders.size();
  for (const Column& number : model.numbers) count += number.borders.size();
  for (const OneHot& one_hot : model.one_hots) count += one_hot.hashes.size();
  std::vector<Test> tests;
  tests.reserve(count);
  const auto add_borders = [&](int32_t channel, std::span<const float> borders,
                               bool missing_is_high) {
    for (const float border : borders) {
      tests.push_back(
          builder.compare(channel, Comparison::kAbove, border, {0, 0, missing_is_high}).test);
    }
  };
  for (const Column& number : model.numbers) {
    if (number.borders.empty()) continue;
    add_borders(builder.channel(number.position), number.borders, number.missing_is_high);
  }
  for (const OneHot& one_hot : model.one_hots) {
    for (const int64_t hash : one_hot.hashes) {
      const double member = static_cast<int32_t>(hash);
      tests.push_back(builder.member(channels.of_category(one_hot.index), {member}, {}).test);
    }
  }
  const std::vector<int32_t> counter_channels = add_counters(channels);
  for (size_t i = 0; i < model.counters.size(); ++i) {
    const Counter& counter = model.counters[i];
    add_borders(counter_channels[i],
                std::span(model.borders).subspan(counter.first_border, counter.borders), false);
  }
  return tests;
}

class TreeReader {
 public:
  TreeReader(const Model& model, std::vector<int64_t> places, Builder& builder)
      : model_(model),
        places_(std::move(places)),
        builder_(builder),
        tests_(list_tests(model, builder)) {}

  void add_oblivious_tree(std::span<const int64_t> splits) {
    levels_.clear();
    for (const int64_t split : splits) levels_.push_back(test(split));
    const int64_t leaves = int64_t{1} << std::min<size_t>(levels_.size(), 32);
    Cursor stored = values_at(next_value_, leaves * model_.outputs);
    next_value_ += leaves * model_.outputs;
    const std::span<double> values = builder_.add_oblivious_tree(levels_);
    const int64_t width = std::ssize(values) / leaves;
    for (int64_t leaf = 0; leaf < leaves; ++leaf) spread(stored, &values[leaf * width]);
  }

  // A node may have both a test and a leaf, so here it has two numbers.
  void add_stepped_tree(std::span<const int64_t> splits, std::span<const Step> steps) {
    int64_t first_value = std::numeric_limits<int64_t>::max();
    for (const Step& step : steps) {
      if (step.left == 0 || step.right == 0) first_value = std::min(first_value, step.first_value);
    }
    builder_.add_tree({2 * std::ssize(steps)}, [&](int64_t number) -> std::optional<Fork> {
      const Step& step = steps[number / 2];
      if (number % 2 == 0 && (step.left != 0 || step.right != 0)) {
        const auto child = [&](int64_t ahead) {
          return ahead == 0 ? number + 1 : number + 2 * ahead;
        };
        return Fork{test(splits[number / 2]), child(step.left), child(step.right)};
      }
      Cursor stored = values_at(step.first_value, model_.outputs);
      spread(stored, builder_.add_leaf((step.first_value - first_value) / model_.outputs).data());
      return std::nullopt;
    });
  }

 private:
  Test test(int64_t split) const { return part_of(tests_, split, 1, "the list of splits").front(); }

  Cursor values_at(int64_t first, int64_t count) const {
    check_part(model_.values.size() / sizeof(double), first, count, "leaf_values");
    return Cursor(model_.values.substr(first * sizeof(double)));
  }

  void spread(Cursor& stored, double* leaf) const {
    for (const int64_t place : places_) leaf[place] = stored.read<double>() * model_.scale;
  }

  const Model& model_;
  std::vector<int64_t> places_;
  Builder& builder_;
  std::vector<Test> tests_;
  std::vector<Test> levels_;
  int64_t next_value_ = 0;
};

}  // namespace

FeatureChannels::FeatureChannels(const Model& whole, Builder& target)
    : model(whole), builder(target) {
  for (const Column& column : model.numbers) numbers[column.index] = &column;
  for (const Column& column : model.categories) categories[column.index] = &column;
}

const Column& FeatureChannels::number(int64_t index) const { return column_at(numbers, index); }

int32_t FeatureChannels::of_category(int64_t index) const {
  return builder.channel(column_at(categories, index).position, Reading::kHash);
}

void build(const Model& model, ForestFile& file) {
  set_features(model, file);
  std::vector<int64_t> places;
  file.forest.head = read_head(model, places, file);
  if (!file.unsupported.empty()) return;

  Builder builder(file.schema.feature_count, file.forest.head, file.allowance,
                  file.forest.head.outputs());
  builder.forest().channels.rounds = true;
  reserve_to_fill(builder.forest().leaves.values, model.values.size() / sizeof(double));
  reserve_to_fill(builder.forest().splits, model.splits.size());
  TreeReader reader(model, std::move(places), builder);
  int64_t first = 0;
  for (const int64_t size : model.tree_sizes) {
    const auto splits = part_of(model.splits, first, size, "tree_splits");
    model.steps.empty()
        ? reader.add_oblivious_tree(splits)
        : reader.add_stepped_tree(splits, part_of(model.steps, first, size, "nodes"));
    first += size;
  }
  file.forest = std::move(builder).finish();
}

}  // namespace sprat::forest::catboost
