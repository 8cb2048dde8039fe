#pragma once

#include <nlohmann/json_fwd.hpp>

#include "array.h"

namespace sprat::cli {

// Parses a number, nested lists, or an object with one of those under each input's name.
nlohmann::json parse_json_input(const Bytes& file);

// JSON has one kind of number, so the model's type says whether to read integers or floats.
Array json_to_array(const nlohmann::json& lists, sprat_dtype model_type);

}  // namespace sprat::cli
