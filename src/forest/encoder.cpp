#include "forest/encoder.h"

#include <fmt/format.h>

#include "forest/city_hash.h"
#include "forest/forest.h"

namespace sprat::forest {
namespace {

template <class Integer>
double hash_of_digits(Integer number) {
  const fmt::format_int digits(number);
  return category_hash({digits.data(), digits.size()});
}

}  // namespace

Encoder::Encoder(const Schema& schema, int64_t feature, bool is_array)
    : encoding(schema.feature(feature).encoding),
      categories(schema.feature(feature).categories.get()),
      refuses_new_categories(schema.refuses_new_categories),
      looks_numbers_up(categories != nullptr && (!is_array || encoding == Encoding::kValue)),
      takes_frame_codes(encoding == Encoding::kCode && schema.takes_frame_codes) {}

std::optional<double> Encoder::code_or_new(std::optional<int32_t> code) const {
  if (code) return *code;
  return refuses_new_categories ? std::nullopt : std::optional(kNan);
}

std::optional<double> Encoder::encode(std::string_view text) const {
  if (encoding == Encoding::kHash) return category_hash(text);
  return categories != nullptr ? code_or_new(categories->find(text)) : parse_number(text);
}

std::optional<double> Encoder::encode(double number) const {
  if (encoding == Encoding::kHash) {
    if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return std::nullopt;
    return hash_of_digits(static_cast<int64_t>(number));
  }
  return looks_numbers_up && !std::isnan(number) ? code_or_new(categories->find(number)) : number;
}

std::optional<double> Encoder::encode(const Cells& cells, int64_t index) const {
  if (cells.is_null(index)) return encode(kNan);
  if (cells.holds_text()) return encode(cells.text(index));
  // A double cannot tell all 64-bit identifiers apart.
  if (!keeps_numbers() && cells.items.dtype == DType::kUint64) {
    const fmt::format_int digits(load<uint64_t>(cells.items.at(index)));
    return encode(std::string_view(digits.data(), digits.size()));
  }
  if (!keeps_numbers() && cells.items.dtype == DType::kInt64) {
    const int64_t number = cells.items.integer(index);
    return looks_numbers_up ? code_or_new(categories->find(number)) : hash_of_digits(number);
  }
  double number = 0;
  cells.read(index, 1, &number);
  return encode(number);
}

std::string_view Encoder::complaint() const {
  if (encoding == Encoding::kHash) return "but a CatBoost category is a text or a whole number";
  if (categories != nullptr && categories->has_miscut_names()) {
    return "which is a category that training did not see, or that XGBoost before 3.4 has lost";
  }
  if (categories != nullptr) return "which is a category that training did not see";
  if (encoding == Encoding::kCode)
    return "but the model knows this feature's categories only by code";
  return "which is not a number";
}

}  // namespace sprat::forest
