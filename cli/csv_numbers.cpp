#include "csv_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "csv_records.h"
#include "text.h"

namespace sprat::cli {
namespace {

bool is_word(std::string_view cell, std::string_view word) {
  return std::equal(cell.begin(), cell.end(), word.begin(), word.end(), [](char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) == b;
  });
}

char other_than(char mark) { return mark == ',' ? '.' : ','; }

// Whether all before the decimal mark is digits in threes, such as 12,345,678.
bool is_grouped(std::string_view cell, char separator) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::vector<std::string_view> groups =
      split(cell.substr(0, cell.find(other_than(separator))), separator);
  for (const std::string_view& group : groups) {
    const bool fits = &group == groups.data()
                          ? !group.empty() && group.size() <= 3 && group[0] != '0'
                          : group.size() == 3;
    if (!fits || group.find_first_not_of("0123456789") != std::string_view::npos) return false;
  }
  return groups.size() > 1;
}

std::optional<double> parse_with(char mark, std::string_view cell) {
  constexpr std::string_view kMinus = "\u2212";
  if (cell.find(other_than(mark)) != std::string_view::npos) return std::nullopt;
  std::string text(cell);
  if (text.starts_with(kMinus)) text.replace(0, kMinus.size(), "-");
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  std::replace(text.begin(), text.end(), mark, '.');
  return parse_number<double>(text);
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"});
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](std::string_view word) { return is_word(cell, word); });
}

bool looks_like_number(std::string_view cell) {
  return parse_with('.', cell) || parse_with(',', cell);
}

void CsvNumbers::learn_from(std::string_view cell) {
  if (mark_ != 0) return;
  cell = trimmed(cell);
  const size_t place = cell.find_last_of(".,");
  if (place == std::string_view::npos || !parse_with(cell[place], cell)) return;
  if (!is_grouped(cell, cell[place])) mark_ = cell[place];
}

std::optional<double> CsvNumbers::read(std::string_view cell) {
  if (mark_ == '.') {
    if (const std::optional<double> number = parse_number<double>(cell)) return number;
  }
  cell = trimmed(cell);
  if (is_missing(cell)) return NAN;
  if (is_word(cell, "true") || is_word(cell, "false")) return is_word(cell, "true") ? 1 : 0;
  learn_from(cell);
  // With nothing else to go by, semicolons come with decimal commas, and all else with points.
  if (mark_ == 0 && cell.find(delimiter_ == ';' ? ',' : '.') != std::string_view::npos) {
    mark_ = delimiter_ == ';' ? ',' : '.';
  }
  const char mark = mark_ != 0 ? mark_ : delimiter_ == ';' ? ',' : '.';
  if (!is_given_ || !is_grouped(cell, other_than(mark))) return parse_with(mark, cell);
  std::string digits(cell);
  const size_t end = std::min(digits.find(mark), digits.size());
  digits.erase(std::remove(digits.begin(), digits.begin() + end, other_than(mark)),
               digits.begin() + end);
  return parse_with(mark, digits);
}

std::string CsvNumbers::complaint(std::string_view cell) const {
  cell = trimmed(cell);
  if (!is_given_ && (is_grouped(cell, '.') || is_grouped(cell, ','))) {
    return "may have a separator of thousands; name the decimal mark with --decimal point or "
           "--decimal comma";
  }
  if (!looks_like_number(cell)) return "is not a number";
  return fmt::format("has a decimal {}, unlike the rest of the file",
                     mark_ == ',' ? "point" : "comma");
}

}  // namespace sprat::cli
