#include "csv_input.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "files.h"
#include "text.h"
#include "unicode.h"

namespace sprat::cli {
namespace {

using Kind = CsvFeature::Kind;
using Form = CsvFeatures::Form;

// Enough for a title, a header and some rows. It ends with a whole line.
std::string read_start(std::FILE* file, size_t features) {
  constexpr size_t kPiece = 1 << 18;
  const size_t wanted = kPiece + 256 * features;
  std::string start;
  for (size_t size = 0; size == start.size() && size < wanted;) {
    const size_t before = std::exchange(size, std::min(size + kPiece, wanted));
    start.resize(size);
    start.resize(before + std::fread(&start[before], 1, size - before, file));
  }
  for (size_t more = start.size(); more > 0 && !start.ends_with('\n') && !start.ends_with('\r');
       --more) {
    const int next = std::fgetc(file);
    if (next == EOF) break;
    start += static_cast<char>(next);
  }
  if (std::ferror(file) != 0) fail(SPRAT_INPUT_ERROR, "{}", std::strerror(errno));
  if (start.starts_with("\ufeff")) start.erase(0, 3);
  if (start.empty()) fail(SPRAT_INPUT_ERROR, "it is empty");
  return start;
}

template <class T>
Value vector_of(sprat_dtype dtype, const std::vector<T>& elements) {
  return {dtype, std::array{std::ssize(elements)}, elements.data()};
}

template <class T>
void append(const std::vector<T>& elements, Bytes& bytes) {
  const auto* first = reinterpret_cast<const char*>(elements.data());
  bytes.insert(bytes.end(), first, first + std::span(elements).size_bytes());
}

}  // namespace

std::vector<sprat_string> Texts::views() const {
  std::vector<sprat_string> all;
  all.reserve(ends.size());
  size_t start = 0;
  for (const size_t end : ends) {
    all.push_back({characters.data() + start, end - start});
    start = end;
  }
  return all;
}

CsvInput::CsvInput(std::FILE* file, const Source& source, const Model& model,
                   const CsvOptions& options)
    : model_(model),
      features_(CsvFeatures::of(source, model)),
      start_(read_start(file, features_.count)),
      layout_(find_layout(start_, features_, options)),
      numbers_(layout_.delimiter, options.decimal_mark),
      records_(start_, file, layout_.delimiter, layout_.first_row),
      tidies_categories_(options.tidies_categories) {
  features_.list.resize(features_.count, features_.plain);
  for (const CsvFeature& feature : features_.list) lookups_.push_back(lookup_of(feature));
  CsvRecords ahead(start_, nullptr, layout_.delimiter, std::numeric_limits<int64_t>::max());
  while (const Record* record = ahead.next()) {
    if (record->row < layout_.first_row || record->cells.size() < layout_.width) continue;
    for (size_t i = 0; i < features_.list.size(); ++i) {
      if (features_.list[i].kind == Kind::kNumber)
        numbers_.learn_from(record->cells[layout_.features[i]]);
    }
  }
}

CsvInput::Lookup CsvInput::lookup_of(const CsvFeature& feature) {
  Lookup lookup;
  int32_t next = 0;
  for (const std::string& name : feature.categories) lookup.by_name.emplace(name, next++);
  // Another spelling counts only where no category has it.
  for (int32_t code = 0; code < std::ssize(feature.categories); ++code) {
    const std::string name = normalised(trimmed(feature.categories[code]));
    lookup.by_name.emplace(name, code);
    const std::optional<double> number = CsvNumbers(',', 0).read(name);
    if (number && std::abs(*number) < 0x1p53) lookup.by_number.emplace(*number, code);
  }
  return lookup;
}

std::vector<std::string> CsvInput::kept_names() const {
  std::vector<std::string> names;
  names.reserve(layout_.kept.size());
  for (const size_t column : layout_.kept) names.push_back(layout_.header[column]);
  return names;
}

// A name in another encoding would pass for a new category.
void CsvInput::check_encoding(const Record& record, size_t column) const {
  if (is_utf8(record.cells[column])) return;
  fail(SPRAT_INPUT_ERROR, "row {}, {} is not UTF-8; save the file as UTF-8", record.row,
       layout_.column_text(column));
}

std::string CsvInput::cell_text(const Record& record, size_t feature) const {
  const size_t column = layout_.features[feature];
  const std::string_view cell = record.cells[column];
  check_encoding(record, column);
  return fmt::format(R"(row {}, {}: "{:.80}")", record.row, layout_.column_text(column), cell);
}

// The model may know a name that its file has only a part of, so it is asked.
bool CsvInput::learn_category(std::string_view name, size_t feature) {
  std::vector<std::string>& names = features_.list[feature].categories;
  const auto code = static_cast<int32_t>(names.size());
  names.emplace_back(name);
  std::vector<Column> row(features_.list.size(), {{NAN}, {-1}});
  row[feature].codes = {code};
  try {
    const Array table = table_of(std::move(row), 1);
    model_.run({{nullptr, table.value()}});
  } catch (const Error&) {
    return false;
  }
  lookups_[feature].by_name.emplace(name, code);
  return true;
}

int32_t CsvInput::code_of(const Record& record, size_t feature) {
  Lookup& lookup = lookups_[feature];
  const std::string_view cell = record.cells[layout_.features[feature]];
  auto known = lookup.by_name.find(cell);
  if (known == lookup.by_name.end()) known = lookup.by_name.find(normalised(trimmed(cell)));
  if (known != lookup.by_name.end()) return known->second;
  if (is_missing(trimmed(cell))) return -1;
  if (!lookup.by_number.empty()) {
    CsvNumbers numbers = numbers_;  // A category says nothing of the file's decimal mark.
    const std::optional<double> number = numbers.read(cell);
    // An ordered map would take NaN for any key.
    const auto found =
        number && !std::isnan(*number) ? lookup.by_number.find(*number) : lookup.by_number.end();
    if (found != lookup.by_number.end()) return found->second;
    if (!number && lookup.by_number.size() == features_.list[feature].categories.size()) {
      fail(SPRAT_INPUT_ERROR, "{} {}", cell_text(record, feature), numbers.complaint(cell));
    }
  }
  if (features_.refuses_new_categories && learn_category(cell, feature))
    return lookup.by_name.at(std::string(cell));
  const std::string message =
      cell_text(record, feature) + " is a category that training did not see";
  if (features_.refuses_new_categories) fail(SPRAT_INPUT_ERROR, "{}", message);
  if (!std::exchange(lookup.has_warned, true)) {
    write_line(stderr, fmt::format("sprat: {}; it and any others count as missing", message));
  }
  return -1;
}

// CatBoost knows a category by its exact text, which for a truth value or a number is an integer.
// It keeps no names to tell whether training saw " a", "True" or "7.0" as they are written.
std::string CsvInput::text_of(const Record& record, size_t feature) const {
  const std::string_view cell = record.cells[layout_.features[feature]];
  if (features_.form != Form::kTable || tidies_categories_ == false) return std::string(cell);
  std::string tidy(trimmed(cell));
  const size_t mark = tidy.find_last_not_of('0');
  if (mark != std::string::npos && mark + 1 < tidy.size() &&
      (tidy[mark] == '.' || tidy[mark] == ',') &&
      parse_number<int64_t>(std::string_view(tidy).substr(0, mark))) {
    tidy.resize(mark);
  }
  if (tidy == "True" || tidy == "TRUE" || tidy == "true") tidy = "1";
  if (tidy == "False" || tidy == "FALSE" || tidy == "false") tidy = "0";
  if (tidy == cell || tidies_categories_) return tidy;
  fail(
      SPRAT_INPUT_ERROR,
      R"({} may be the category "{:.80}"; use --tidy-categories if so, or else --exact-categories)",
      cell_text(record, feature), tidy);
}

void CsvInput::add_cell(const Record& record, size_t feature, Column& column) {
  const std::string_view cell = record.cells[layout_.features[feature]];
  switch (features_.list[feature].kind) {
    case Kind::kCategory: return column.codes.push_back(code_of(record, feature));
    case Kind::kText:
      check_encoding(record, layout_.features[feature]);
      return column.texts.add(text_of(record, feature));
    case Kind::kNumber:
      const std::optional<double> number = numbers_.read(cell);
      if (!number) {
        fail(SPRAT_INPUT_ERROR, "{} {}", cell_text(record, feature), numbers_.complaint(cell));
      }
      if (features_.list[feature].is_integer && std::abs(*number) >= 0x1p53) {
        fail(SPRAT_INPUT_ERROR, "{} is too large to read exactly from CSV; use .npy or JSON",
             cell_text(record, feature));
      }
      return column.numbers.push_back(*number);
  }
}

void CsvInput::check_width(const Record& record) const {
  size_t width = record.cells.size();
  while (width > layout_.width && trimmed(record.cells[width - 1]).empty()) --width;
  if (width == layout_.width) return;
  fail(SPRAT_INPUT_ERROR, "row {} has {} columns, but the {} has {}", record.row, width,
       layout_.header.empty() ? "first" : "header", layout_.width);
}

Batch CsvInput::read(uint64_t bytes) {
  std::vector<Column> columns(features_.list.size());
  Batch batch{.kept = std::vector<Texts>(layout_.kept.size())};
  const uint64_t start = bytes_read();
  const uint64_t row_bytes = (columns.size() + batch.kept.size()) * sizeof(sprat_string);
  while (batch.rows == 0 || batch.rows * row_bytes + (bytes_read() - start) < bytes) {
    const Record* record = records_.next();
    if (record == nullptr) break;
    if (record->row < layout_.first_row) continue;
    if (record->empty_row >= layout_.first_row && !std::exchange(has_skipped_, true)) {
      write_line(stderr, fmt::format("sprat: row {} has only empty cells; it and any others get no "
                                     "score. Write NA in a cell to score one",
                                     record->empty_row));
    }
    check_width(*record);
    for (size_t i = 0; i < columns.size(); ++i) add_cell(*record, i, columns[i]);
    for (size_t i = 0; i < batch.kept.size(); ++i)
      batch.kept[i].add(record->cells[layout_.kept[i]]);
    ++batch.rows;
  }
  if (features_.form == Form::kTable) {
    batch.inputs[model_.inputs().front()->name] = table_of(std::move(columns), batch.rows);
  } else {
    add_tensors(columns, batch);
  }
  return batch;
}

Batch CsvInput::read_all() {
  Batch batch = read(model_.info().memory_limit / 2);
  if (records_.next() == nullptr) return batch;
  fail(SPRAT_LIMIT_ERROR, "its rows need more than the memory limit of {} bytes{}",
       model_.info().memory_limit, is_by_rows() ? "; with -o FILE.csv they are streamed" : "");
}

Array CsvInput::table_of(std::vector<Column> columns, int64_t rows) const {
  struct Storage {
    std::vector<Column> columns;
    std::vector<CsvFeature> features;
    std::vector<std::vector<sprat_string>> strings;
  };
  const auto storage = std::make_shared<Storage>(Storage{std::move(columns), features_.list, {}});
  for (size_t i = 0; i < storage->columns.size(); ++i) {
    std::vector<sprat_string>& strings =
        storage->strings.emplace_back(storage->columns[i].texts.views());
    for (const std::string& name : storage->features[i].categories)
      strings.push_back({name.data(), name.size()});
  }
  Array array{SPRAT_FLOAT64, {rows, std::ssize(features_.list)}};
  array.table = [storage, rows] {
    std::vector<Value> values;
    std::vector<sprat_column> all;
    for (size_t i = 0; i < storage->columns.size(); ++i) {
      const CsvFeature& feature = storage->features[i];
      const sprat_value* strings =
          values.emplace_back(vector_of(SPRAT_STRING, storage->strings[i]));
      sprat_column& column = all.emplace_back(sprat_column{feature.name.c_str(), strings});
      if (feature.kind == Kind::kText) continue;
      if (feature.kind == Kind::kCategory) column.dictionary = strings;
      column.values = values.emplace_back(
          feature.kind == Kind::kCategory ? vector_of(SPRAT_INT32, storage->columns[i].codes)
                                          : vector_of(SPRAT_FLOAT64, storage->columns[i].numbers));
    }
    return Value::table(rows, all);
  };
  return array;
}

void CsvInput::add_tensors(const std::vector<Column>& columns, Batch& batch) const {
  if (features_.form == Form::kMatrix) {
    Array matrix{SPRAT_FLOAT64, {batch.rows, std::ssize(columns)}, {}, /*column_major=*/true};
    for (const Column& column : columns) append(column.numbers, matrix.bytes);
    const Model::Specs inputs = model_.inputs();
    const auto is_used = [](const sprat_spec* input) { return input->unused == 0; };
    batch.inputs[(*std::find_if(inputs.begin(), inputs.end(), is_used))->name] = std::move(matrix);
    return;
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const CsvFeature& feature = features_.list[i];
    Array& array = batch.inputs[feature.name];
    array.dtype = feature.kind == Kind::kText ? SPRAT_STRING : SPRAT_FLOAT64;
    array.shape = {batch.rows};
    array.shape.resize(find_spec(model_.inputs(), feature.name)->rank, 1);
    append(columns[i].numbers, array.bytes);
    const auto texts = std::make_shared<const Texts>(columns[i].texts);
    append(texts->views(), array.bytes);
    array.strings.emplace_back(texts, &texts->characters);
  }
}

}  // namespace sprat::cli
