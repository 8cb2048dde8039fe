#pragma once

#include "arrays.h"

namespace sprat::python {

// Views a forest's input: an array, a frame or a sparse matrix.
View view_rows(nb::handle object, std::string_view input);

}  // namespace sprat::python
