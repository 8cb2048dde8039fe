#pragma once

#include <string_view>

#include "errors.h"

namespace sprat::python {

// What nanobind should import for an object that has __dlpack__. For a tensor on CUDA that is a
// capsule whose elements are ready once the legacy default stream, which a run waits for, is.
nb::object dlpack_source(nb::handle object, std::string_view input);

}  // namespace sprat::python
