// Reports for scripts.
#pragma once

#include <nlohmann/json.hpp>

#include "text.h"

namespace sprat::cli {

using Json = nlohmann::ordered_json;

// A model's names need not be UTF-8, but JSON must be.
inline std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline void print_json(const Json& json) { fmt::print("{}", json_text(json)); }

inline std::string joined(const Json& strings) {
  return fmt::format("{}", fmt::join(strings.get<std::vector<std::string>>(), ", "));
}

// JSON has no NaN or infinity, so these are the strings "NaN", "Infinity" and "-Infinity".
Json number_to_json(double number);

// Nested lists. A map is an object, and an empty optional is null.
Json value_to_json(const Value& value);

}  // namespace sprat::cli
