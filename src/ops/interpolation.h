#pragma once

#include "graph/step.h"

namespace sprat::ops {

// A linear or cubic Resize.
Step bind_interpolation(const Site& site);

}  // namespace sprat::ops
