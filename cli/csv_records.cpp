#include "csv_records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "text.h"

namespace sprat::cli {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
constexpr size_t kMostRowBytes = 64 << 20;
constexpr unsigned char kStrict = CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI;

void start_parser(csv_parser& parser, unsigned char delimiter) {
  csv_init(&parser, kStrict);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, kChunkBytes);
  // Spaces may be part of a category's name.
  csv_set_space_func(&parser, [](unsigned char) { return 0; });
}

// With the first character of its ending.
std::string_view first_line(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  return text.substr(0, end == std::string_view::npos ? end : end + 1);
}

// The bytes of the first row, which may be several lines. Zero if a quote is out of place in it.
size_t well_formed_row(std::string_view text, unsigned char delimiter) {
  csv_parser parser{};
  start_parser(parser, delimiter);
  bool has_ended = false;
  const auto note_end = [](int, void* flag) { *static_cast<bool*>(flag) = true; };
  size_t bytes = 0;
  bool is_right = true;
  while (is_right && !has_ended && bytes < text.size()) {
    const std::string_view line = first_line(text.substr(bytes));
    is_right =
        csv_parse(&parser, line.data(), line.size(), nullptr, note_end, &has_ended) == line.size();
    bytes += line.size();
  }
  is_right = is_right && csv_fini(&parser, nullptr, nullptr, nullptr) == 0;
  csv_free(&parser);
  return is_right ? bytes : 0;
}

}  // namespace

std::string_view trimmed(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  for (;;) {
    if (cell.starts_with(' ') || cell.starts_with('\t')) {
      cell.remove_prefix(1);
    } else if (cell.ends_with(' ') || cell.ends_with('\t')) {
      cell.remove_suffix(1);
    } else if (cell.starts_with(kNoBreakSpace)) {
      cell.remove_prefix(kNoBreakSpace.size());
    } else if (cell.ends_with(kNoBreakSpace)) {
      cell.remove_suffix(kNoBreakSpace.size());
    } else {
      return cell;
    }
  }
}

CsvRecords::CsvRecords(std::string_view start, std::FILE* rest, char delimiter, int64_t strict_from)
    : start_(start), rest_(rest), strict_from_(strict_from) {
  start_parser(parser_, delimiter);
}

// No exception may pass through libcsv, so its callbacks must not allocate.
void CsvRecords::make_room(size_t bytes) {
  text_.reserve(std::bit_ceil(text_.size() + csv_get_buffer_size(&parser_) + bytes));
  cell_ends_.reserve(std::bit_ceil(cell_ends_.size() + bytes + 1));
  rows_.reserve(rows_.size() + bytes + 1);
}

void CsvRecords::add_cell(void* text, size_t size, void* self) noexcept {
  CsvRecords& records = *static_cast<CsvRecords*>(self);
  records.text_.append(static_cast<const char*>(text), size);
  records.cell_ends_.push_back(records.text_.size());
  records.last_terminator_ = 0;
}

void CsvRecords::end_row(int terminator, void* self) noexcept {
  CsvRecords& records = *static_cast<CsvRecords*>(self);
  if (std::exchange(records.last_terminator_, terminator) == '\r' && terminator == '\n') return;
  records.rows_.push_back({records.row_number_++, records.cell_ends_.size()});
}

// A title may have any quotes, as `"Q1" report` does, and they must not swallow the lines below it.
void CsvRecords::parse_loose_line() {
  const std::string_view line = start_.substr(0, start_.find_first_of("\r\n"));
  make_room(line.size());
  csv_set_opts(&parser_, CSV_REPALL_NL);
  csv_parse(&parser_, line.data(), line.size(), add_cell, end_row, this);
  csv_fini(&parser_, add_cell, end_row, this);
  csv_set_opts(&parser_, kStrict);
  const bool is_crlf = start_.substr(line.size()).starts_with("\r\n");
  const size_t bytes = std::min(line.size() + (is_crlf ? 2 : 1), start_.size());
  start_.remove_prefix(bytes);
  bytes_read_ += bytes;
}

void CsvRecords::parse_more() {
  // Only the cells of an unfinished row are still needed.
  if (const size_t cells = rows_.empty() ? 0 : rows_.back().end; cells > 0) {
    const size_t bytes = cell_ends_[cells - 1];
    text_.erase(0, bytes);
    cell_ends_.erase(cell_ends_.begin(), cell_ends_.begin() + cells);
    for (size_t& end : cell_ends_) end -= bytes;
  }
  rows_.clear();
  next_row_ = 0;
  if (text_.size() + cell_ends_.size() + csv_get_buffer_size(&parser_) > kMostRowBytes) {
    fail(SPRAT_LIMIT_ERROR, "row {} is longer than the limit of {}; is a quote not closed?",
         row_number_, bytes_text(kMostRowBytes));
  }

  size_t most = kChunkBytes;
  if (row_number_ < strict_from_ && !start_.empty()) {
    most = well_formed_row(start_, csv_get_delim(&parser_));
    if (most == 0) return parse_loose_line();
  }
  std::array<char, kChunkBytes> buffer;
  std::string_view chunk = start_.substr(0, most);
  start_.remove_prefix(chunk.size());
  if (chunk.empty() && rest_ != nullptr) {
    chunk = {buffer.data(), std::fread(buffer.data(), 1, buffer.size(), rest_)};
    if (std::ferror(rest_) != 0) fail(SPRAT_INPUT_ERROR, "{}", std::strerror(errno));
  }
  bytes_read_ += chunk.size();
  is_finished_ = chunk.empty();
  make_room(chunk.size());
  const bool is_right = is_finished_ ? csv_fini(&parser_, add_cell, end_row, this) == 0
                                     : csv_parse(&parser_, chunk.data(), chunk.size(), add_cell,
                                                 end_row, this) == chunk.size();
  if (is_right) return;
  fault_ = fmt::format("row {}, column {}: a quote is {}", row_number_,
                       cell_ends_.size() - (rows_.empty() ? 0 : rows_.back().end) + 1,
                       is_finished_ ? "not closed" : "out of place");
}

const Record* CsvRecords::next() {
  record_.empty_row = 0;
  for (;;) {
    while (next_row_ == rows_.size()) {
      if (!fault_.empty()) fail(SPRAT_INPUT_ERROR, "{}", fault_);
      if (is_finished_) return nullptr;
      parse_more();
    }
    size_t cell = next_row_ == 0 ? 0 : rows_[next_row_ - 1].end;
    const Row& row = rows_[next_row_++];
    record_.row = row.number;
    record_.cells.clear();
    for (size_t start = cell == 0 ? 0 : cell_ends_[cell - 1]; cell < row.end;
         start = cell_ends_[cell++]) {
      record_.cells.emplace_back(text_.data() + start, cell_ends_[cell] - start);
    }
    const auto is_blank = [](std::string_view text) { return trimmed(text).empty(); };
    if (!std::all_of(record_.cells.begin(), record_.cells.end(), is_blank)) return &record_;
    if (!record_.cells.empty()) record_.empty_row = row.number;
  }
}

}  // namespace sprat::cli
