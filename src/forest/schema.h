// What a forest knows of its input's columns, and how a category becomes a number.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/keyed_hash.h"

namespace sprat {
namespace forest {

// The categories that a feature had in training. A category's code is its place in the list.
class Categories {
 public:
  void add_name(std::string name);

  // `digits` is the number as the file spells it, since a double cannot hold every integer.
  void add_number(std::string digits);

  // Before 3.4, XGBoost took the lengths of a pandas frame's names in characters, and then cut
  // their UTF-8 by bytes, losing its end. These are its pieces. From other frames they are the real
  // names.
  void set_miscut_names(std::vector<std::string> pieces);

  // Whether XGBoost would have cut these names to the same pieces.
  bool has_miscut_names() const { return !pieces_.empty(); }
  bool are_miscut_as(const std::vector<std::string_view>& names) const;

  const std::vector<std::string>& names() const { return names_; }

  // Whether a number can stand for any of them, as 7 does for "7".
  bool has_numbers() const { return !by_number_.empty(); }

  std::optional<int32_t> find(std::string_view name) const;
  std::optional<int32_t> find(int64_t number) const;
  std::optional<int32_t> find(double number) const;

 private:
  std::vector<std::string> names_;
  KeyedMap<std::string, int32_t> by_name_;
  KeyedMap<double, int32_t> by_number_;
  bool are_numbers_ = true;

  std::vector<std::string> pieces_;
  std::optional<int32_t> cut_short_;  // The name within which the pieces end.
};

enum class Encoding {
  kNumber,
  kCode,   // An array holds codes. A table holds the categories themselves, if they are known.
  kValue,  // Arrays too hold the categories themselves.
  kHash,   // The trees know a category by CatBoost's hash of its name.
};

struct Feature {
  std::string name;
  Encoding encoding = Encoding::kNumber;
  std::shared_ptr<const Categories> categories = nullptr;
};

// A decimal number, "inf", "nan", "true" or "false".
std::optional<double> parse_number(std::string_view text);

}  // namespace forest

struct Schema {
  enum class Naming {
    kNone,
    kDefault,  // The library made the names up, so a table without them is read by position.
    kGiven,
  };

  int64_t feature_count = 0;
  std::vector<forest::Feature> features;  // Empty if all are numbers with no names.
  Naming naming = Naming::kNone;
  bool has_underscores_for_spaces = false;

  // What an entry that a sparse matrix lacks stands for.
  double absent = 0;

  // Whether an array of integers is rounded to float32, though one of float64 is not.
  bool rounds_integers = false;

  // Otherwise a category that training did not see counts as missing.
  bool refuses_new_categories = false;

  // Whether a frame's own codes are used for a categorical feature that has no names.
  bool takes_frame_codes = true;

  // Whether a sparse matrix's repeated entries are added up. Otherwise the last one counts.
  bool sums_repeats = false;

  // LightGBM lists the categories of a frame's columns in order, and does not say which columns.
  // They go to a table's categorical columns if it has as many. For any other table, the features
  // have them if the file leaves no doubt.
  std::vector<std::shared_ptr<const forest::Categories>> category_lists;
  bool has_placed_lists = true;

  // Whether any feature's encoding is kValue or kHash.
  bool encodes_arrays = false;

  const forest::Feature& feature(int64_t index) const;
};

}  // namespace sprat
