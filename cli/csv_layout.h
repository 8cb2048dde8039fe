// Works out from the start of a CSV file what parts its cells, and where each feature is.
#pragma once

#include "commands.h"
#include "csv_features.h"

namespace sprat::cli {

struct CsvLayout {
  char delimiter = ',';
  int64_t first_row = 1;            // Of data.
  std::vector<std::string> header;  // Empty if there is none.
  size_t width = 0;                 // Any cell beyond is blank.

  // The column of each feature, and of each that the user keeps.
  std::vector<size_t> features;
  std::vector<size_t> kept;

  // "column 3", with its name if it has one.
  std::string column_text(size_t column) const;
};

// `start` has whole rows only. Faults are input errors.
CsvLayout find_layout(std::string_view start, const CsvFeatures& features,
                      const CsvOptions& options);

}  // namespace sprat::cli
