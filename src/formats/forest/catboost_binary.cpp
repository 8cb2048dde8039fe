// CatBoost's .cbm: a mark, the model as FlatBuffers, and then the counters' statistics. Each
// enumeration here lists a table's fields in the order of CatBoost's schema.
#include "formats/forest/catboost.h"
#include "formats/forest/flat_table.h"

namespace sprat::forest {
namespace {

using namespace catboost;

std::string_view take_part(Cursor& cursor) {
  const auto size = cursor.read<uint32_t>();
  return cursor.take(size == std::numeric_limits<uint32_t>::max() ? cursor.read<uint64_t>() : size);
}

// What tells the statistics apart: the combination, the type, and which way the target was binned.
using Key = std::tuple<size_t, CounterType, int32_t>;

Key read_key(const FlatTable& base, Model& model) {
  enum { kCombination, kType, kTargetBinning };
  enum { kCategories, kBorders, kHashes };
  const FlatTable parts = base.table(kCombination);
  Combination combination{parts.numbers(kCategories, DType::kInt32).as<int64_t>("CatFeatures")};
  for (Cursor pairs(parts.bytes(kBorders, 8)); !pairs.rest().empty();) {
    const auto index = pairs.read<int32_t>();
    combination.borders.emplace_back(index, checked_border(pairs.read<float>()));
  }
  for (Cursor pairs(parts.bytes(kHashes, 8)); !pairs.rest().empty();) {
    const auto index = pairs.read<int32_t>();
    combination.hashes.emplace_back(index, pairs.read<int32_t>());
  }
  const int type = base.scalar<uint8_t>(kType);
  if (type > static_cast<int>(CounterType::kFrequency)) {
    fail(Fault::kModel, "a counter has the unknown type {}", type);
  }
  return {model.number_of(combination), static_cast<CounterType>(type),
          base.scalar<int32_t>(kTargetBinning)};
}

std::map<Key, size_t> read_statistics(Cursor& cursor, Model& model) {
  enum { kBase, kBuckets, kNumbers, kDenominator, kClasses };
  constexpr size_t kLeastBytesPerHash = 16;
  model.hashes.reserve(cursor.rest().size() / kLeastBytesPerHash);
  model.counts.reserve(2 * model.hashes.capacity());
  std::map<Key, size_t> places;
  for (auto count = cursor.read<uint32_t>(); count > 0; --count) {
    const FlatTable table = FlatTable::root(take_part(cursor));
    const Key key = read_key(table.table(kBase), model);
    const CounterType type = std::get<CounterType>(key);
    places[key] = model.statistics.size();
    const int64_t width = is_mean(type)                 ? 2
                          : type >= CounterType::kCount ? 1
                                                        : table.scalar<int32_t>(kClasses);
    Statistics& statistics = model.add_statistics(width, table.scalar<int32_t>(kDenominator));
    const std::string_view numbers = table.bytes(kNumbers);
    for (Cursor buckets(table.bytes(kBuckets)); !buckets.rest().empty();) {
      const auto hash = buckets.read<uint64_t>();
      const auto index = buckets.read<uint32_t>();
      if (hash == std::numeric_limits<uint64_t>::max()) continue;  // An empty bucket.
      if (statistics.count++ * width * 4 >= numbers.size()) refuse_short_file();
      model.hashes.push_back(hash);
      Cursor entry(numbers);
      entry.take(index, width * 4);
      if (is_mean(type)) model.add_count(entry.read<float>());
      for (int64_t i = is_mean(type) ? 1 : 0; i < width; ++i)
        model.add_count(entry.read<int32_t>());
    }
  }
  return places;
}

void read_counter(const FlatTable& feature, const std::map<Key, size_t>& statistics, Model& model) {
  enum { kCounter, kBorders };
  enum { kBase, kTargetBorder, kPriorNumerator, kPriorDenominator, kShift, kScale };
  const FlatTable counter = feature.table(kCounter);
  const Key key = read_key(counter.table(kBase), model);
  const auto found = statistics.find(key);
  if (found == statistics.end()) fail(Fault::kModel, "it lacks the statistics of a counter");
  model.add_counter({std::get<size_t>(key), std::get<CounterType>(key), found->second,
                     counter.scalar<int32_t>(kTargetBorder), counter.scalar<float>(kPriorNumerator),
                     counter.scalar<float>(kPriorDenominator, 1), counter.scalar<float>(kShift),
                     counter.scalar<float>(kScale, 1)},
                    feature.numbers(kBorders, DType::kFloat32).as<float>("Borders"));
}

Column read_number(const FlatTable& feature) {
  enum { kHasMissing, kIndex, kPosition, kBorders, kName, kMissingIs };
  constexpr int kHigh = 2;
  return {
      feature.scalar<int32_t>(kIndex, -1), feature.scalar<int32_t>(kPosition, -1),
      std::string(feature.bytes(kName)),
      feature.numbers(kBorders, DType::kFloat32).as<float>("Borders"),
      feature.scalar<uint8_t>(kHasMissing) != 0 && feature.scalar<uint8_t>(kMissingIs) == kHigh};
}

// Features of text and embeddings start alike.
Column read_category(const FlatTable& feature) {
  enum { kIndex, kPosition, kName };
  return {feature.scalar<int32_t>(kIndex, -1), feature.scalar<int32_t>(kPosition, -1),
          std::string(feature.bytes(kName))};
}

void read_trees(const FlatTable& trees, const std::map<Key, size_t>& statistics, Model& model,
                ForestFile& file) {
  // clang-format off
  enum { kOutputs, kSplits, kSizes, kStarts, kCategories, kNumbers, kOneHots, kCounters, kValues,
         kWeights, kSteps, kStepValues, kTexts, kEstimated, kScale, kBias, kBiases, kRepacked,
         kEmbeddings, kKnown };
  // clang-format on
  if (trees.has_more_than(kKnown)) file.refuse("a field that a later CatBoost has added");
  for (const FlatTable& feature : trees.tables(kNumbers))
    model.numbers.push_back(read_number(feature));
  for (const FlatTable& feature : trees.tables(kCategories)) {
    model.categories.push_back(read_category(feature));
  }
  for (const int field : {kTexts, kEmbeddings}) {
    for (const FlatTable& feature : trees.tables(field)) {
      const Column& column = model.categories.emplace_back(read_category(feature));
      file.refuse(fmt::format("the {} feature \"{}\"", field == kTexts ? "text" : "embedding",
                              column.name.empty() ? std::to_string(column.position) : column.name));
    }
  }
  model.outputs = trees.scalar<int32_t>(kOutputs);
  if (!file.unsupported.empty()) return;

  for (const FlatTable& feature : trees.tables(kOneHots)) {
    model.one_hots.push_back(
        {feature.scalar<int32_t>(0, -1), feature.numbers(1, DType::kInt32).as<int64_t>("Values")});
  }
  for (const FlatTable& feature : trees.tables(kCounters)) {
    read_counter(feature, statistics, model);
  }
  model.splits = trees.numbers(kSplits, DType::kInt32).as<int64_t>("TreeSplits");
  model.tree_sizes = trees.numbers(kSizes, DType::kInt32).as<int64_t>("TreeSizes");
  model.values = trees.bytes(kValues, sizeof(double));
  model.scale = trees.scalar<double>(kScale, 1);
  model.bias = trees.numbers(kBiases, DType::kFloat64).as<double>("MultiBias");
  if (model.bias.empty()) model.bias = {trees.scalar<double>(kBias)};
  const auto steps = trees.numbers(kSteps, DType::kUint16, 2).as<int64_t>("NonSymmetricStepNodes");
  const auto values = trees.numbers(kStepValues, DType::kUint32)
                          .as<int64_t>("NonSymmetricNodeIdToLeafId", std::ssize(steps) / 2);
  for (size_t i = 0; i < values.size(); ++i) {
    model.steps.push_back({steps[2 * i], steps[2 * i + 1], values[i]});
  }
}

}  // namespace

ForestFile read_catboost_binary(std::string_view bytes) {
  enum { kVersion, kTrees, kInformation, kParts };
  Cursor cursor(bytes);
  cursor.take(4);
  const FlatTable core = FlatTable::root(take_part(cursor));
  ForestFile file{Allowance(bytes.size()), "catboost", "CatBoost"};
  if (core.bytes(kVersion) != "FlabuffersModel_v1") {
    file.refuse(fmt::format("the format \"{:.80}\"", core.bytes(kVersion)));
    return file;
  }
  std::map<std::string_view, std::string_view> information;
  for (const FlatTable& entry : core.tables(kInformation)) {
    information[entry.bytes(0)] = entry.bytes(1);
    if (is_metadata(entry.bytes(0))) file.metadata[std::string(entry.bytes(0))] = entry.bytes(1);
  }
  const auto json_of = [&](std::string_view key, std::string_view only = {}) {
    return JsonFile::of_text(information[key].empty() ? "null" : information[key], only);
  };
  const JsonFile parameters = json_of("params", "loss_function");
  const JsonFile classes =
      json_of(information.contains("class_params") ? "class_params" : "multiclass_params");

  Model model{.parameters = &parameters.root(), .classes = &classes.root()};
  const std::vector<std::string_view> parts = core.strings(kParts);
  const bool has_statistics = !parts.empty() && parts.front() == "static_provider_v1";
  read_trees(core.table(kTrees),
             has_statistics ? read_statistics(cursor, model) : std::map<Key, size_t>(), model,
             file);
  build(model, file);
  return file;
}

}  // namespace sprat::forest
