#pragma once

#include <string>
#include <vector>

#include "array.h"

namespace sprat::cli {

// The lines of a file in UTF-8, without a byte order mark, their ends, or blank ones at its end.
std::vector<std::string> lines_of(const Bytes& file);

// Strings along the input's first axis that can hold them, with any other axis of size 1.
Array strings_for(const sprat_spec& input, const std::vector<std::string>& strings);

}  // namespace sprat::cli
