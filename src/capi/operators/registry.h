#pragma once

#include <memory>

#include "graph/operator.h"

namespace sprat::capi {

// Sprat's own operators and those that are registered now. Later changes leave it as it is.
std::shared_ptr<const OperatorTable> current_operators();

}  // namespace sprat::capi
