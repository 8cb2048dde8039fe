// Python functions as operators.
#pragma once

#include "errors.h"

namespace sprat::python {

void define_operators(nb::module_& module);

}  // namespace sprat::python
