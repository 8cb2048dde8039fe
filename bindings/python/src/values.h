// Between Python's objects and Sprat's values of any kind.
#pragma once

#include "arrays.h"

namespace sprat::python {

// An attribute of a module, imported on first use. A static that is initialised by an import would
// deadlock: the import lets another thread take the global lock, which then waits for the static.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle get();

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

bool is_list(nb::handle object);
bool is_mapping(nb::handle object);

// Views an object as what `spec` declares: a list as a sequence, a dict as a map and None as an
// empty optional. Anything else is an array.
View view_as(const sprat_spec* spec, nb::handle object, std::string_view input);

// The other way, for a run's result.
nb::object to_object(Value result);

}  // namespace sprat::python
