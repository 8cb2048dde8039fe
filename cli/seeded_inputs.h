#pragma once

#include "commands.h"
#include "inputs.h"

namespace sprat::cli {

// The inputs from files, and seeded ones for the rest. An axis takes its `opt` size from --shape or
// the model, from another input's axis with the same symbol, or else is 1.
Inputs read_or_make_inputs(const Source& source, const Model& model, const Arguments& arguments);

}  // namespace sprat::cli
