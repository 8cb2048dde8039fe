// A CSV file's rows as a model's input, a batch at a time.
#pragma once

#include <map>

#include "array.h"
#include "csv_layout.h"
#include "csv_numbers.h"
#include "csv_records.h"

namespace sprat::cli {

// A column of texts in one string.
struct Texts {
  std::string characters;
  std::vector<size_t> ends;

  void add(std::string_view text) { ends.push_back((characters += text).size()); }
  std::vector<sprat_string> views() const;
};

struct Batch {
  int64_t rows = 0;
  std::map<std::string, Array, std::less<>> inputs;
  std::vector<Texts> kept;
};

// Faults are input errors that name the row and the column, and leave the path to the caller.
class CsvInput {
 public:
  // The file must outlive this.
  CsvInput(std::FILE* file, const Source& source, const Model& model, const CsvOptions& options);

  std::vector<std::string> kept_names() const;
  size_t feature_count() const { return features_.list.size(); }
  uint64_t bytes_read() const { return records_.bytes_read(); }

  // Whether each row's result depends on that row alone.
  bool is_by_rows() const { return features_.form == CsvFeatures::Form::kTable; }

  // At least one row unless none is left, and no more once the cells take `bytes`.
  Batch read(uint64_t bytes);

  // A limit error if they do not fit in the model's memory.
  Batch read_all();

 private:
  // One of these three, by the feature's kind.
  struct Column {
    std::vector<double> numbers;
    std::vector<int32_t> codes;
    Texts texts;
  };

  struct Lookup {
    std::map<std::string, int32_t, std::less<>> by_name;
    std::map<double, int32_t> by_number;
    bool has_warned = false;
  };

  static Lookup lookup_of(const CsvFeature& feature);
  void check_width(const Record& record) const;
  void check_encoding(const Record& record, size_t column) const;
  void add_cell(const Record& record, size_t feature, Column& column);
  bool learn_category(std::string_view name, size_t feature);
  std::string text_of(const Record& record, size_t feature) const;
  int32_t code_of(const Record& record, size_t feature);
  std::string cell_text(const Record& record, size_t feature) const;
  Array table_of(std::vector<Column> columns, int64_t rows) const;
  void add_tensors(const std::vector<Column>& columns, Batch& batch) const;

  const Model& model_;
  CsvFeatures features_;
  std::string start_;
  CsvLayout layout_;
  CsvNumbers numbers_;
  CsvRecords records_;
  std::optional<bool> tidies_categories_;
  std::vector<Lookup> lookups_;
  bool has_skipped_ = false;
};

}  // namespace sprat::cli
