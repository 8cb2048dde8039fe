// Numbers as spreadsheets write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sprat::cli {

// Whether a trimmed cell is empty, "NA" or the like.
bool is_missing(std::string_view cell);

// Whether it is a number with either decimal mark.
bool looks_like_number(std::string_view cell);

// A file has one decimal mark. Unless the user names it, the first cell that can be read in only
// one way decides, and "1,234" is an error where it may as well be a thousand.
class CsvNumbers {
 public:
  CsvNumbers(char delimiter, char given_mark)
      : delimiter_(delimiter), mark_(given_mark), is_given_(given_mark != 0) {}

  // For looking ahead.
  void learn_from(std::string_view cell);

  // NaN for a missing value. Empty if it cannot be read, and then complaint() says why.
  std::optional<double> read(std::string_view cell);
  std::string complaint(std::string_view cell) const;

 private:
  char delimiter_;
  char mark_;  // Zero until it is known.
  bool is_given_;
};

}  // namespace sprat::cli
