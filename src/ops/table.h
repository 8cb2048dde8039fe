#pragma once

#include "graph/operator.h"

namespace sprat {

// Every operator that comes with Sprat.
const OperatorTable& builtin_operators();

}  // namespace sprat
