#include "csv_layout.h"

#include <algorithm>
#include <limits>
#include <map>

#include "csv_numbers.h"
#include "csv_records.h"
#include "text.h"
#include "unicode.h"

namespace sprat::cli {
namespace {

struct Row {
  int64_t number;
  std::vector<std::string> cells;
};

// The header is among these, below any title.
std::vector<Row> first_rows(std::string_view start, char delimiter) {
  constexpr size_t kRows = 50;
  CsvRecords records(start, nullptr, delimiter, std::numeric_limits<int64_t>::max());
  std::vector<Row> rows;
  for (const Record* record = nullptr;
       rows.size() < kRows && (record = records.next()) != nullptr;) {
    rows.push_back({record->row, {}});
    for (const std::string_view cell : record->cells) rows.back().cells.emplace_back(trimmed(cell));
  }
  return rows;
}

// Without letter case, spaces and underscores.
std::string folded(std::string_view name) {
  std::string text = normalised(name, /*folds_case=*/true);
  std::erase_if(text, [](char c) { return c == ' ' || c == '_' || (c >= '\t' && c <= '\r'); });
  return text;
}

// Finds a name in a header as it is or, failing that, in any spelling.
class Header {
 public:
  explicit Header(const Row& row) : row_(row) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      exact_[row.cells[i]].push_back(i);
      // A blank is no spelling of "_".
      if (!row.cells[i].empty()) loose_[folded(row.cells[i])].push_back(i);
    }
  }

  std::span<const size_t> find(std::string_view name) const {
    if (const auto found = exact_.find(std::string(trimmed(name))); found != exact_.end())
      return found->second;
    const auto found = loose_.find(folded(name));
    return found != loose_.end() ? std::span(found->second) : std::span<const size_t>();
  }

  // The one column of each name.
  std::vector<size_t> columns(const std::vector<std::string>& names) const {
    std::vector<size_t> all;
    std::vector<std::string_view> lacking;
    for (const std::string& name : names) {
      const std::span<const size_t> found = find(name);
      if (found.size() > 1) {
        fail(SPRAT_INPUT_ERROR, R"(row {}: columns {} and {} could both be "{}")", row_.number,
             found[0] + 1, found[1] + 1, name);
      }
      found.empty() ? lacking.push_back(name) : all.push_back(found[0]);
    }
    if (lacking.empty()) return all;
    const size_t named = std::min<size_t>(lacking.size(), 8);
    fail(SPRAT_INPUT_ERROR, R"(the header, in row {}, lacks "{}"{}{})", row_.number,
         fmt::join(std::span(lacking).first(named), R"(", ")"),
         named < lacking.size() ? fmt::format(" and {} more", lacking.size() - named) : "",
         std::all_of(row_.cells.begin(), row_.cells.end(), is_utf8) ? ""
                                                                    : "; save the file as UTF-8");
  }

 private:
  const Row& row_;
  std::map<std::string, std::vector<size_t>> exact_;
  std::map<std::string, std::vector<size_t>> loose_;
};

size_t filled_width(const Row& row) {
  size_t width = row.cells.size();
  while (width > 0 && row.cells[width - 1].empty()) --width;
  return width;
}

bool holds_data(const Row& row) {
  return std::any_of(row.cells.begin(), row.cells.end(), [](const std::string& cell) {
    return !cell.empty() && (looks_like_number(cell) || is_missing(cell));
  });
}

// One way to read the file.
struct Reading {
  char delimiter = ',';
  Row first = {};        // The header, or else the first row of data.
  size_t names = 0;      // How many features it names.
  bool is_even = false;  // Whether the rows below it are as wide.
  bool has_fractions = false;

  // Of two, the greater is the likelier.
  auto merit(size_t features) const {
    return std::tuple(names, first.number > 0, first.cells.size() >= features, is_even);
  }
};

Reading read_with(char delimiter, std::string_view start, const CsvFeatures& features) {
  const std::vector<Row> rows = first_rows(start, delimiter);
  Reading reading{delimiter};
  for (const Row& row : features.has_names ? std::span(rows) : std::span<const Row>()) {
    const Header header(row);
    const size_t names =
        std::count_if(features.list.begin(), features.list.end(), [&](const CsvFeature& feature) {
          // A made-up name such as "3" proves nothing.
          return (features.needs_names || !looks_like_number(feature.name)) &&
                 !header.find(feature.name).empty();
        });
    if (names > reading.names) reading = {delimiter, row, names};
    if (names == features.count) break;
  }
  if (reading.names == 0) {
    const auto first = std::find_if(rows.begin(), rows.end(), [&](const Row& row) {
      return holds_data(row) || filled_width(row) >= features.count;
    });
    if (first != rows.end()) reading.first = *first;
  }
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      reading.has_fractions |=
          cell.find_first_of(".,") != std::string::npos && looks_like_number(cell);
    }
  }
  reading.is_even = std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
    return row.number <= reading.first.number || row.cells.size() == reading.first.cells.size();
  });
  return reading;
}

bool has_header(const Reading& reading, const CsvFeatures& features, const CsvOptions& options) {
  if (options.has_header || reading.names > 0) return options.has_header.value_or(true);
  const std::vector<std::string>& cells = reading.first.cells;
  // pandas numbers the columns, after a blank for its index.
  const size_t skipped = cells.front().empty() ? 1 : 0;
  // Any other run of integers stands out only above fractions, and so does a lone cell.
  const int64_t start = parse_number<int32_t>(cells[skipped]).value_or(0);
  bool counts_up = cells.size() > skipped + 1 && (start == 0 || reading.has_fractions);
  for (size_t i = skipped; i < cells.size(); ++i) {
    counts_up &= cells[i] == std::to_string(start + static_cast<int64_t>(i - skipped));
  }
  const bool is_lone = cells.size() > 2 && filled_width(reading.first) == 1;
  const bool takes_numbers =
      features.list.size() < features.count ||
      std::any_of(features.list.begin(), features.list.end(), [](const CsvFeature& feature) {
        return feature.kind == CsvFeature::Kind::kNumber;
      });
  if (counts_up || is_lone || (!takes_numbers && !features.needs_names)) {
    fail(SPRAT_INPUT_ERROR,
         "row {} may be a header or data; say which with --header or --no-header",
         reading.first.number);
  }
  return !holds_data(reading.first);
}

// All columns but those that are kept, and an index that has no name.
void place_in_order(size_t count, const Row& first, CsvLayout& layout) {
  if (layout.header.empty())
    layout.width = std::max(layout.width, std::min(count, first.cells.size()));
  for (size_t column = 0; column < layout.width; ++column) {
    const bool is_index =
        column == 0 && !layout.header.empty() && layout.header[0].empty() && layout.width > count;
    const bool is_kept =
        layout.width > count && std::count(layout.kept.begin(), layout.kept.end(), column) > 0;
    if (!is_index && !is_kept) layout.features.push_back(column);
  }
  if (layout.features.size() == count) return;
  fail(SPRAT_INPUT_ERROR, "row {} has {} columns of features, but the model takes {}{}",
       first.number, layout.features.size(), count,
       layout.header.empty() ? ""
                             : "; it has no names to find them by, so name any others with --keep");
}

}  // namespace

std::string CsvLayout::column_text(size_t column) const {
  if (column >= header.size() || header[column].empty())
    return fmt::format("column {}", column + 1);
  return fmt::format(R"(column {} ("{:.80}"))", column + 1, header[column]);
}

CsvLayout find_layout(std::string_view start, const CsvFeatures& features,
                      const CsvOptions& options) {
  if (start.find('\0') != std::string_view::npos) {
    fail(SPRAT_INPUT_ERROR, "it is not UTF-8 text; save it as CSV in UTF-8");
  }
  // A comma may also be a decimal mark, so it comes last.
  Reading best;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    Reading reading = read_with(delimiter, start, features);
    if (reading.merit(features.count) > best.merit(features.count)) best = std::move(reading);
  }
  if (best.first.number == 0) fail(SPRAT_INPUT_ERROR, "it has no header and no rows of data");

  CsvLayout layout{best.delimiter, best.first.number, {}, filled_width(best.first)};
  if (!has_header(best, features, options)) {
    if (!options.kept.empty())
      fail(SPRAT_INPUT_ERROR, "it has no header to find --keep's columns by");
    place_in_order(features.count, best.first, layout);
    return layout;
  }
  ++layout.first_row;
  layout.header = best.first.cells;
  const Header header(best.first);
  // A name may be empty, and so lie beyond the last filled cell.
  const auto columns_of = [&](const std::vector<std::string>& wanted) {
    std::vector<size_t> columns = header.columns(wanted);
    for (const size_t column : columns) layout.width = std::max(layout.width, column + 1);
    return columns;
  };
  layout.kept = columns_of(options.kept);
  if (best.names == 0 && !features.needs_names) {
    place_in_order(features.count, best.first, layout);
    return layout;
  }
  std::vector<std::string> names;
  names.reserve(features.count);
  for (const CsvFeature& feature : features.list) names.push_back(feature.name);
  layout.features = columns_of(names);
  std::map<size_t, std::string_view> taken;
  for (size_t i = 0; i < names.size(); ++i) {
    if (taken.emplace(layout.features[i], names[i]).first->second == names[i]) continue;
    fail(SPRAT_INPUT_ERROR, R"(row {}: {} could be "{}" or another feature)", best.first.number,
         layout.column_text(layout.features[i]), names[i]);
  }
  return layout;
}

}  // namespace sprat::cli
