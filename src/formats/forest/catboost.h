// A CatBoost model as both its formats describe it.
#pragma once

#include "formats/forest/file.h"

namespace sprat::forest::catboost {

// Numbers and categories are each counted on their own, by `index`.
struct Column {
  int64_t index;
  int64_t position;
  std::string name;
  std::vector<float> borders = {};
  bool missing_is_high = false;
};

struct OneHot {
  int64_t index;
  std::vector<int64_t> hashes;
};

// What a counter is looked up by. Each condition is an index, and a border or a hash.
struct Combination {
  std::vector<int64_t> categories;
  std::vector<std::pair<int64_t, double>> borders;
  std::vector<std::pair<int64_t, double>> hashes;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 that it is compared with.
  auto operator<=>(const Combination&) const = default;
};

// Combinations are sorted, which NaN would upset.
inline double checked_border(float border) {
  if (std::isnan(border)) fail(Fault::kModel, "a counter's border is NaN");
  return border;
}

// Numbered as in the binary format.
enum class CounterType { kBorders, kBuckets, kBinarisedMean, kMean, kCount, kFrequency };

inline bool is_mean(CounterType type) {
  return type == CounterType::kBinarisedMean || type == CounterType::kMean;
}

// For each of `count` combinations that training saw, a hash and `width` numbers: a count for each
// class, a sum and a count, or one count. They are in the model's two lists.
// The counts of more than two classes are kept as running sums, since each counter needs sums.
struct Statistics {
  size_t first_hash;
  size_t first_number;
  int64_t width;
  double denominator;
  size_t count = 0;
};

struct Counter {
  size_t combination;
  CounterType type;
  size_t statistics;
  int64_t target_border;
  float prior_numerator;
  float prior_denominator;
  float shift;
  float scale;
  size_t first_border = 0;  // In the model's list.
  size_t borders = 0;
};

// A step of zero ends at the node's own leaf.
struct Step {
  int64_t left;
  int64_t right;
  int64_t first_value;
};

struct Model {
  std::vector<Column> numbers;
  std::vector<Column> categories;
  std::vector<OneHot> one_hots;
  std::vector<Counter> counters;
  std::map<Combination, size_t> combinations;  // Each with its number.
  std::vector<Statistics> statistics;
  std::vector<float> borders;
  PagedVector<uint64_t> hashes;
  PagedVector<double> counts;

  // A split is a place in the list of all numbers' borders, all one-hot values and all counters'
  // borders. Each tree has the next so many: one for each level, or if there are steps, each node.
  std::vector<int64_t> splits;
  std::vector<int64_t> tree_sizes;
  std::vector<Step> steps;

  int64_t outputs = 1;
  std::string_view values;  // The bytes of doubles, which need not be aligned.
  double scale = 1;
  std::vector<double> bias;

  // The entries of the model's information that hold JSON.
  const Json* parameters = nullptr;
  const Json* classes = nullptr;

  size_t number_of(const Combination& combination) {
    return combinations.try_emplace(combination, combinations.size()).first->second;
  }

  void add_counter(Counter counter, const std::vector<float>& own_borders) {
    counter.first_border = borders.size();
    counter.borders = own_borders.size();
    borders.insert(borders.end(), own_borders.begin(), own_borders.end());
    counters.push_back(counter);
  }

  // The next hashes and counts are its own.
  Statistics& add_statistics(int64_t width, double denominator) {
    checked_outputs(width, "classes in a counter");
    statistics.push_back({hashes.size(), counts.size(), width, denominator});
    return statistics.back();
  }

  void add_count(double count) {
    const Statistics& own = statistics.back();
    const bool adds = own.width > 2 && (counts.size() - own.first_number) % own.width != 0;
    counts.push_back(adds ? counts.back() + count : count);
  }
};

// The other entries of the model's information are pages of JSON about its training.
inline bool is_metadata(std::string_view key) {
  return !key.ends_with("params") && key != "training" && key != "output_options" &&
         key != "catboost_version_info";
}

// Fills in the schema and the forest. The file has its metadata, and all that is unsupported.
void build(const Model& model, ForestFile& file);

// The channels of a model's features, by their index.
struct FeatureChannels {
  const Model& model;
  Builder& builder;
  std::map<int64_t, const Column*> numbers;
  std::map<int64_t, const Column*> categories;

  FeatureChannels(const Model& whole, Builder& target);

  const Column& number(int64_t index) const;
  int32_t of_number(int64_t index) const { return builder.channel(number(index).position); }
  int32_t of_category(int64_t index) const;
};

// Gives each counter a channel. No other channel can be added afterwards.
std::vector<int32_t> add_counters(const FeatureChannels& channels);

}  // namespace sprat::forest::catboost
