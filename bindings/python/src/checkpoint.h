#pragma once

#include "errors.h"

namespace sprat::python {

// Adds write_checkpoint(), which writes scikit-learn's nodes as the trees of a Treelite checkpoint.
void define_checkpoint(nb::module_& module);

}  // namespace sprat::python
