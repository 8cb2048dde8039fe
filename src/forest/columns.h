#pragma once

#include "forest/frame.h"
#include "forest/schema.h"

namespace sprat::forest {

// The frame's column for each feature. An input error names those that it lacks.
std::vector<size_t> match_columns(const Frame& frame, const Schema& schema);

}  // namespace sprat::forest
