#include "forest/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "core/keyed_hash.h"

namespace sprat::forest {
namespace {

constexpr size_t kRepeated = std::numeric_limits<size_t>::max();

std::vector<size_t> in_order(const Frame& frame, const Schema& schema) {
  if (std::ssize(frame.columns) != schema.feature_count) {
    fail(Fault::kInput, "the table has {} columns, but the model takes {}{}", frame.columns.size(),
         schema.feature_count, frame.has_names ? ", and has no names to match them by" : "");
  }
  std::vector<size_t> places(frame.columns.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

[[noreturn]] void refuse_lack_of(std::span<const std::string_view> names) {
  constexpr size_t kMostNamed = 8;
  const size_t named = std::min(names.size(), kMostNamed);
  fail(Fault::kInput, "the table lacks the column{} \"{}\"{}", names.size() > 1 ? "s" : "",
       fmt::join(names.first(named), "\", \""),
       named < names.size() ? fmt::format(" and {} more", names.size() - named) : "");
}

}  // namespace

std::vector<size_t> match_columns(const Frame& frame, const Schema& schema) {
  const auto has_its_name = [](const Frame::Column& column, const Feature& feature) {
    return column.name == feature.name;
  };
  if (!frame.has_names || schema.naming == Schema::Naming::kNone ||
      std::equal(frame.columns.begin(), frame.columns.end(), schema.features.begin(),
                 schema.features.end(), has_its_name)) {
    return in_order(frame, schema);
  }

  KeyedMap<std::string, size_t> columns;
  for (size_t i = 0; i < frame.columns.size(); ++i) {
    std::string name = frame.columns[i].name;
    if (schema.has_underscores_for_spaces) std::replace(name.begin(), name.end(), ' ', '_');
    const auto [entry, is_new] = columns.emplace(std::move(name), i);
    if (!is_new) entry->second = kRepeated;
  }
  std::vector<size_t> places;
  std::vector<std::string_view> lacking;
  for (const Feature& feature : schema.features) {
    const auto found = columns.find(feature.name);
    if (found == columns.end()) {
      lacking.emplace_back(feature.name);
    } else if (found->second == kRepeated) {
      fail(Fault::kInput, "the table has more than one column \"{}\"", feature.name);
    } else {
      places.push_back(found->second);
    }
  }
  if (lacking.empty()) return places;
  if (schema.naming == Schema::Naming::kDefault && places.empty()) return in_order(frame, schema);
  refuse_lack_of(lacking);
}

}  // namespace sprat::forest
