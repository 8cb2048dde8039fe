#pragma once

#include "forest/frame.h"
#include "forest/schema.h"

namespace sprat::forest {

// Turns one feature's cells into the numbers that the trees test. Empty for a cell that it cannot
// take, and then complaint() says why.
struct Encoder {
  Encoding encoding = Encoding::kNumber;
  const Categories* categories = nullptr;
  bool refuses_new_categories = false;

  // Whether a number is a category, rather than a code or an amount.
  bool looks_numbers_up = false;

  bool takes_frame_codes = false;

  Encoder() = default;
  Encoder(const Schema& schema, int64_t feature, bool is_array);

  bool keeps_numbers() const { return encoding != Encoding::kHash && !looks_numbers_up; }

  std::optional<double> encode(std::string_view text) const;
  std::optional<double> encode(double number) const;
  std::optional<double> encode(const Cells& cells, int64_t index) const;

  // Ends the sentence "column x has this value, ...".
  std::string_view complaint() const;

 private:
  std::optional<double> code_or_new(std::optional<int32_t> code) const;
};

}  // namespace sprat::forest
