#include "csv_output.h"

#include "array.h"
#include "csv_numbers.h"
#include "csv_records.h"
#include "elements.h"

namespace sprat::cli {
namespace {

// A spreadsheet runs a cell that starts with a sign as a formula, unless an apostrophe comes first.
// Any delimiter is quoted, so that no part of a cell becomes one of its own in another locale.
void write_text(std::string_view text, std::string& line) {
  const std::string_view start = trimmed(text);
  const bool is_number =
      looks_like_number(start) && start.find_first_of("nN") == std::string_view::npos;
  const bool may_be_formula = start.find_first_of("=+-@\r\n") == 0 || text.starts_with('\t');
  const std::string cell = (may_be_formula && !is_number ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos && !cell.empty()) {
    line += cell;
    return;
  }
  const size_t end = line.size();
  line.resize(end + csv_write(nullptr, 0, cell.data(), cell.size()));
  csv_write(&line[end], line.size() - end, cell.data(), cell.size());
}

void write_element(sprat_dtype dtype, const void* data, size_t index, std::string& line) {
  if (dtype == SPRAT_STRING) {
    const sprat_string& text = static_cast<const sprat_string*>(data)[index];
    return write_text({text.data, text.size}, line);
  }
  with_element_type(dtype, [&]<class T>(T) {
    const T element = static_cast<const T*>(data)[index];
    if constexpr (std::is_arithmetic_v<T>) {
      fmt::format_to(std::back_inserter(line), "{}", element);
    } else {
      fmt::format_to(std::back_inserter(line), "{}", static_cast<double>(element));
    }
  });
}

std::string key_text(const Value& keys, size_t index) {
  if (keys.dtype() != SPRAT_STRING) return std::to_string(keys.elements<int64_t>()[index]);
  const sprat_string& key = keys.elements<sprat_string>()[index];
  return {key.data, key.size};
}

}  // namespace

void CsvOutput::add_part(const std::string& name, int64_t rows, Part part) {
  if (!parts_.empty() && rows != rows_) {
    fail(SPRAT_INPUT_ERROR, R"("{}" has {} rows and "{}" has {}, so they cannot share a CSV file)",
         name, rows, names_.front(), rows_);
  }
  rows_ = rows;
  parts_.push_back(part);
}

void CsvOutput::add_texts(const std::string& name, std::vector<sprat_string> texts) {
  const int64_t rows = std::ssize(texts);
  add_part(name, rows, {SPRAT_STRING, texts_.emplace_back(std::move(texts)).data(), 1});
  names_.push_back(name);
}

void CsvOutput::add(const std::string& name, const Value& value) {
  if (value.kind() == SPRAT_TENSOR) {
    const std::span<const int64_t> shape = value.shape();
    if (!shape.empty()) check_axes_of_empty(value, shape.subspan(1));
    const size_t width = shape.empty() ? 1 : detail::element_count(shape.subspan(1));
    if (width == 0) return;
    add_part(name, shape.empty() ? 1 : shape[0], {value.dtype(), value.data(), width});
    for (size_t i = 0; i < width; ++i)
      names_.push_back(width == 1 ? name : fmt::format("{}_{}", name, i));
  } else if (auto maps = value.maps()) {
    const auto& [keys, rows] = *maps;
    if (keys.size() == 0) return;
    add_part(name, rows.shape()[0], {rows.dtype(), rows.data(), keys.size()});
    for (size_t i = 0; i < keys.size(); ++i) names_.push_back(name + '_' + key_text(keys, i));
    values_.push_back(std::move(maps->second));
  } else if (value.kind() == SPRAT_SEQUENCE) {
    size_t index = 0;
    for (Value& item : value.items()) {
      add(fmt::format("{}_{}", name, index++), item);
      values_.push_back(std::move(item));
    }
  } else {
    fail(SPRAT_INPUT_ERROR, R"("{}" has no rows, so it needs a .json file)", name);
  }
}

std::string CsvOutput::header() const {
  std::string line;
  for (const std::string& name : names_) {
    write_text(name, line);
    line += &name == &names_.back() ? '\n' : ',';
  }
  return line;
}

std::string CsvOutput::rows() const {
  std::string lines;
  for (int64_t row = 0; row < rows_; ++row) {
    for (const Part& part : parts_) {
      for (size_t i = 0; i < part.width; ++i) {
        write_element(part.dtype, part.data, row * part.width + i, lines);
        lines += ',';
      }
    }
    lines.back() = '\n';
  }
  return lines;
}

}  // namespace sprat::cli
