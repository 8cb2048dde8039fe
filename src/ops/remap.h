#pragma once

#include <functional>

#include "graph/step.h"

namespace sprat::ops {

// Stands for an index outside the input.
inline constexpr int64_t kOutside = -1;

using IndexSource = std::function<int64_t(size_t axis, int64_t index)>;

// That of a Pad.
IndexSource pad_source(const Site& site);

// Copies the first input so that, on each axis, output index i takes input index source(axis, i).
// Where any is kOutside, the element is that of input `fill_input`, or zero if there is none.
Step bind_remap(const Site& site, const IndexSource& source,
                std::optional<size_t> fill_input = std::nullopt);

}  // namespace sprat::ops
