#pragma once

#include <string>

#include "sprat/sprat.hpp"

namespace sprat::cli {

// Adds a flag's NAME=AXIS,AXIS,... to the options. An axis is SIZE, MIN:OPT:MAX, or ? for as
// declared.
void add_shape(const std::string& flag, ModelOptions& options);

}  // namespace sprat::cli
