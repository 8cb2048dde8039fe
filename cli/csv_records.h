// The rows of a CSV file, one at a time and in bounded memory.
#pragma once

#include <csv.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::cli {

struct Record {
  int64_t row = 0;  // As a spreadsheet numbers it.
  std::vector<std::string_view> cells;
  int64_t empty_row = 0;  // One just before it whose cells were all empty, as data's may be.
};

// Without the blank space round it.
std::string_view trimmed(std::string_view cell);

class CsvRecords {
 public:
  // Reads `start`, which must outlive this, and then `rest` unless that is null. From row
  // `strict_from` on, a quote that is out of place is an error. Before, its row is just its line.
  CsvRecords(std::string_view start, std::FILE* rest, char delimiter, int64_t strict_from);
  CsvRecords(const CsvRecords&) = delete;
  CsvRecords& operator=(const CsvRecords&) = delete;
  ~CsvRecords() { csv_free(&parser_); }

  // Skips rows with nothing in them. Null at the end; otherwise valid until the next call.
  const Record* next();

  uint64_t bytes_read() const { return bytes_read_; }

 private:
  struct Row {
    int64_t number;
    size_t end;  // Among the cells.
  };

  static void add_cell(void* text, size_t size, void* self) noexcept;
  static void end_row(int terminator, void* self) noexcept;
  void make_room(size_t bytes);
  void parse_loose_line();
  void parse_more();

  csv_parser parser_{};
  std::string_view start_;
  std::FILE* rest_;
  int64_t strict_from_;
  uint64_t bytes_read_ = 0;
  bool is_finished_ = false;
  std::string fault_;  // Reported after the rows before it.

  // What has been parsed and not yet handed out.
  std::string text_;
  std::vector<size_t> cell_ends_;
  std::vector<Row> rows_;
  size_t next_row_ = 0;
  int64_t row_number_ = 1;
  int last_terminator_ = 0;

  Record record_;
};

}  // namespace sprat::cli
