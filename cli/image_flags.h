#pragma once

#include <string_view>

#include "sprat/sprat.hpp"

namespace sprat::cli {

// Reads "256" as the shorter side, and "480,640" as the height and the width.
void parse_resize(std::string_view text, ImageOptions& options);

// Reads numbers and quotients with commas between them, as in "0.5,1/255".
std::vector<float> parse_numbers(std::string_view flag, std::string_view text);

}  // namespace sprat::cli
