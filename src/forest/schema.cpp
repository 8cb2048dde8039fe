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

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t characters_in(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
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

void Categories::set_miscut_names(std::vector<std::string> pieces) {
  pieces_ = std::move(pieces);
  std::string all;
  for (const std::string& piece : pieces_) all += piece;
  size_t end = 0;
  for (const std::string& piece : pieces_) {
    const size_t start = end;
    size_t characters = 0;
    for (; end < all.size() && (characters < piece.size() || !starts_character(all[end])); ++end) {
      characters += starts_character(all[end]) ? 1 : 0;
    }
    if (end == all.size() && start < end) cut_short_ = static_cast<int32_t>(names_.size());
    const bool is_lost = start == end && !piece.empty();
    add_name(is_lost ? "\ufffd" : all.substr(start, end - start));
  }
  for (int32_t code = 0; code < std::ssize(pieces_); ++code) by_name_.emplace(pieces_[code], code);
}

bool Categories::are_miscut_as(const std::vector<std::string_view>& names) const {
  if (names.size() != pieces_.size()) return false;
  std::string given;
  std::string stored;
  for (size_t i = 0; i < names.size(); ++i) {
    if (characters_in(names[i]) != pieces_[i].size()) return false;
    given += names[i];
    stored += pieces_[i];
  }
  return given.starts_with(stored);
}

std::optional<int32_t> Categories::find(std::string_view name) const {
  const std::optional<int32_t> code = find_in(by_name_, name);
  if (!code && cut_short_ && name.starts_with(names_[*cut_short_]) &&
      characters_in(name) == pieces_[*cut_short_].size()) {
    return cut_short_;
  }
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
  static const forest::Feature& plain = *new forest::Feature();
  return features.empty() ? plain : features[index];
}

}  // namespace sprat
