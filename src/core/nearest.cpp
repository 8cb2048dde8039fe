#include "core/nearest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>
#include <vector>

namespace sprat {
namespace {

constexpr size_t kSuggestions = 3;

// Exporters' names differ at their ends, and a bound keeps the search linear in the file's size.
constexpr size_t kLongest = 128;

std::string_view tail(std::string_view name) {
  return name.substr(name.size() - std::min(name.size(), kLongest));
}

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// The fewest edits that make `part` a piece of `name`, so that "layer3" finds "/layer3/Relu".
size_t edits(std::string_view part, std::string_view name) {
  std::vector<size_t> column(part.size() + 1);
  std::iota(column.begin(), column.end(), 0);
  size_t fewest = column.back();
  for (const char letter : name) {
    size_t diagonal = 0;
    for (size_t i = 1; i < column.size(); ++i) {
      const size_t changed = diagonal + (same_letter(part[i - 1], letter) ? 0 : 1);
      diagonal = column[i];
      column[i] = std::min({changed, column[i] + 1, column[i - 1] + 1});
    }
    fewest = std::min(fewest, column.back());
  }
  return fewest;
}

}  // namespace

std::string suggest(std::string_view unknown, std::span<const std::string_view> names) {
  std::vector<std::tuple<size_t, int64_t, size_t>> ranked;
  for (size_t i = 0; i < names.size(); ++i) {
    ranked.emplace_back(edits(tail(unknown), tail(names[i])),
                        std::abs(std::ssize(names[i]) - std::ssize(unknown)), i);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string_view> nearest;
  for (size_t i = 0; i < std::min(ranked.size(), kSuggestions); ++i) {
    nearest.push_back(names[std::get<2>(ranked[i])]);
  }
  if (nearest.empty()) return "it has none";
  return fmt::format("the nearest {} \"{}\"", nearest.size() == 1 ? "is" : "are",
                     fmt::join(nearest, "\", \""));
}

}  // namespace sprat
