// Results as CSV, always with commas and decimal points.
#pragma once

#include <string>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::cli {

class CsvOutput {
 public:
  void add_texts(const std::string& name, std::vector<sprat_string> texts);

  // A column for each element of a row. The value must outlive this.
  void add(const std::string& name, const Value& value);

  std::string header() const;
  std::string rows() const;

 private:
  struct Part {
    sprat_dtype dtype;
    const void* data;
    size_t width;
  };

  void add_part(const std::string& name, int64_t rows, Part part);

  std::vector<std::string> names_;
  std::vector<Part> parts_;
  int64_t rows_ = 0;
  std::vector<Value> values_;
  std::vector<std::vector<sprat_string>> texts_;
};

}  // namespace sprat::cli
