#include "forest/schema.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"

namespace sprat {
namespace forest {
namespace {

template <class Map, class Key>
std::optional<int32_t> find_in(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  if (text == "true" || text == "True" || text == "TRUE") return 1;
  if (text == "false" || text == "False" || text == "FALSE") return 0;
  return std::nullopt;
}

void Categories::add_name(std::string name) {
  are_numbers_ = false;
  // "007" is a name that the number 7 does not stand for.
  const std::optional<double> number = parse_number(name);
  const auto code = static_cast<int32_t>(names_.size());
  if (number && fmt::format("{}", *number) == name) by_number_.emplace(*number, code);
  by_name_.emplace(name, code);
  names_.push_back(std::move(name));
}

void Categories::add_number(std::string digits) {
  const std::optional<double> number = parse_number(digits);
  if (!number) fail(Fault::kModel, "the category {} is neither a name nor a number", digits);
  const auto code = static_cast<int32_t>(names_.size());
  by_number_.emplace(*number, code);
  by_name_.emplace(digits, code);
  names_.push_back(std::move(digits));
}

std::optional<int32_t> Categories::find(std::string_view name) const {
  const std::optional<int32_t> code = find_in(by_name_, name);
  if (code || !are_numbers_) return code;
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), integer);
  if (error == std::errc() && end == name.data() + name.size()) return find(integer);
  const std::optional<double> number = parse_number(name);
  return number ? find(*number) : std::nullopt;
}

std::optional<int32_t> Categories::find(int64_t number) const {
  constexpr int64_t kExact = int64_t{1} << 53;
  if (number > -kExact && number < kExact) return find(static_cast<double>(number));
  return find_in(by_name_, std::to_string(number));
}

std::optional<int32_t> Categories::find(double number) const { return find_in(by_number_, number); }

}  // namespace forest

const forest::Feature& Schema::feature(int64_t index) const {
  static const forest::Feature plain;
  return features.empty() ? plain : features[index];
}

bool Schema::encodes_arrays() const {
  return std::any_of(features.begin(), features.end(), [](const forest::Feature& feature) {
    return feature.encoding == forest::Encoding::kValue ||
           feature.encoding == forest::Encoding::kHash;
  });
}

}  // namespace sprat
