#pragma once

#include <nlohmann/json_fwd.hpp>

#include "array.h"

namespace sprat::cli {

// Parses a value, or an object with one under each input's name.
nlohmann::json parse_json_input(const Bytes& file);

// JSON has one kind of number, so the model's type says whether to read integers or floats.
Array json_to_array(const nlohmann::json& lists, sprat_dtype model_type);

// Likewise for an input of any kind. A sequence is a list, a map an object, and null is no value.
Array json_to_input(const nlohmann::json& value, const sprat_spec& input);

}  // namespace sprat::cli
