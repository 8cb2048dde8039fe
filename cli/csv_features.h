// The columns that a model needs from a CSV file.
#pragma once

#include <string>
#include <vector>

#include "sprat/sprat.hpp"

namespace sprat::cli {

struct CsvFeature {
  enum class Kind { kNumber, kCategory, kText };

  std::string name = {};
  Kind kind = Kind::kNumber;
  bool is_integer = false;
  std::vector<std::string> categories = {};
};

struct CsvFeatures {
  // A forest's table, one input with a column for each feature, or an input for each column.
  enum class Form { kTable, kMatrix, kInputs };

  Form form;
  size_t count = 0;

  // Features that are all `plain` are not listed until a file has shown that it has as many.
  std::vector<CsvFeature> list = {};
  CsvFeature plain = {};

  bool has_names = false;
  bool needs_names = false;  // Otherwise a header without them is passed over.
  bool refuses_new_categories = false;

  // An input error if the model cannot take rows.
  static CsvFeatures of(const Source& source, const Model& model);
};

}  // namespace sprat::cli
