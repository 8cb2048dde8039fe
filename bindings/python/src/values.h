// Between Python's objects and Sprat's values of any kind.
#pragma once

#include "arrays.h"

namespace sprat::python {

bool is_list(nb::handle object);
bool is_mapping(nb::handle object);

// Views an object as what `spec` declares: a list as a sequence, a dict as a map and None as an
// empty optional. Anything else is an array, as it is if `spec` is null.
View view_as(const sprat_spec* spec, nb::handle object, std::string_view input);

// The other way, for a run's result.
nb::object to_object(Value result);

}  // namespace sprat::python
