#include "top_classes.h"

#include <algorithm>
#include <cmath>

namespace sprat::cli {
namespace {

// Zero if the value is not scores.
int64_t class_count(const Value& value) {
  if (value.kind() != SPRAT_TENSOR || value.dtype() == SPRAT_STRING || value.shape().empty())
    return 0;
  const std::string_view type = sprat_dtype_name(value.dtype());
  // A quantised classifier's scores are bytes; wider integers are labels or positions.
  if (type.find("float") == std::string_view::npos && !type.ends_with("int8")) return 0;
  const std::span<const int64_t> shape = value.shape();
  const auto is_long = [](int64_t size) { return size != 1; };
  if (std::count_if(shape.begin() + 1, shape.end(), is_long) > 1) return 0;
  return shape.size() == 1 || shape[0] == 0 ? shape[0]
                                            : static_cast<int64_t>(value.size()) / shape[0];
}

}  // namespace

Json top_classes(const Value& value, size_t count, const std::vector<std::string>& labels) {
  const int64_t classes = class_count(value);
  if (classes == 0 || (!labels.empty() && std::ssize(labels) != classes)) return {};
  const Value wide = value.cast(SPRAT_FLOAT64);
  Json rows = Json::array();
  for (std::span<const double> rest = wide.elements<double>(); !rest.empty();
       rest = rest.subspan(classes)) {
    std::vector<int64_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    // A NaN goes first, so that it is seen.
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return !std::isnan(rest[b]) && !(rest[a] <= rest[b]);
    });
    order.resize(std::min(count, order.size()));
    Json row = Json::array();
    for (const int64_t index : order) {
      row.push_back({{"index", index},
                     {"label", labels.empty() ? Json() : Json(labels[index])},
                     {"score", number_to_json(rest[index])}});
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

void print_top_classes(const Json& rows) {
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows.size() > 1) say("  row {}", row);
    for (const Json& entry : rows[row]) {
      const Json& score = entry.at("score");
      const Json& label = entry.at("label");
      say("  {:>12} {:>6}{}",
          score.is_string() ? score.get<std::string>() : fmt::format("{:.6g}", score.get<double>()),
          entry.at("index").get<int64_t>(), label.is_null() ? "" : "  " + label.get<std::string>());
    }
  }
}

}  // namespace sprat::cli
