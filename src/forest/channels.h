// The numbers that the trees test. Each library's way with missing values, categories and rounding
// ends here, so that the evaluators know only two kinds of test.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "forest/table.h"

namespace sprat::forest {

// What is done to a feature's value. All but the first two are for sets of categories.
enum class Reading : uint8_t {
  kNumber,
  kZeroIsMissing,
  kExact,
  kTruncated,
  kTruncatedIfPositive,  // So -0.5 is not category 0.
  kHash,
};

// LightGBM takes any number this small for zero.
inline constexpr double kTinyZero = 1e-35F;

// CatBoost's counters: numbers that are looked up by a combination of categories and tests.
struct Counters {
  struct Condition {
    int32_t channel;
    double value;
    bool is_equality;  // Otherwise it holds above `value`.
    bool holds_for_missing = false;
  };

  std::vector<int32_t> categories;  // Channels of hashes.
  std::vector<Condition> conditions;

  // One row of `values` for each known combination, after one for all others. Each column is a
  // channel.
  HashIndex combinations;
  int64_t width = 0;
  std::vector<float> values;
};

// First those that are read from features, then those of each group of counters.
class Channels {
 public:
  // Whether numbers are rounded to float32 before any test.
  bool rounds = false;

  // A number that stands for a missing one.
  std::optional<float> missing;

  // Each returns the first new channel. Counters come last.
  int32_t add(int32_t feature, Reading reading);
  int32_t add(std::shared_ptr<const Counters> counters);

  // Call it after the last.
  void finish() { selection_.sort_pairs(); }

  int64_t size() const { return size_; }

  // One more than the last feature that is read.
  int64_t features_needed() const;

  bool may_need_floats() const { return !has_hashes_; }
  bool may_need_doubles() const { return has_hashes_ || !rounds; }
  bool needs_doubles(const Table& table) const {
    return has_hashes_ || (!rounds && table.has_doubles());
  }

  // T is double if needs_doubles() says so, and may always be.
  template <class T>
  void read(const Table& table, int64_t first, const Block<T>& block) const;

 private:
  Selection selection_;
  std::vector<Reading> readings_;
  std::vector<int32_t> adjusted_;  // The channels whose reading changes a value.
  std::vector<std::shared_ptr<const Counters>> counters_;
  int64_t size_ = 0;
  bool has_hashes_ = false;
};

}  // namespace sprat::forest
