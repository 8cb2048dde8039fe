// Between Python's arrays and Sprat's values, without copying elements.
#pragma once

#include <optional>
#include <string_view>

#include "errors.h"

namespace sprat::python {

void import_numpy();

struct View {
  Value value;
  nb::object owner;  // Keeps the elements alive.
  bool is_on_device = false;
};

// NumPy would give whatever lies under a mask. Lists are searched `depth` levels down.
void refuse_masked(nb::handle object, std::string_view input, int depth = 0);

// Views anything that NumPy or DLPack can. `input` names it in errors.
View view(nb::handle object, std::string_view input);

// The same for anything that NumPy can make an array of str or bytes.
View view_strings(nb::handle object, std::string_view input);

// Views an array that a run is to write `output` to. It is never a copy.
View view_buffer(nb::handle object, std::string_view output);

// An ndarray that takes over a run's result.
nb::object to_array(Value result);

// The same for a result on a CUDA device, as an object that DLPack can view.
nb::object to_device_array(Value result);

// An ndarray over elements that `owner` keeps alive, if there is one. Strings are copied.
nb::object to_read_only_array(const sprat_operand& operand, std::optional<Value> owner = {});

bool is_ndarray(nb::handle object);
bool is_array_of_numbers(nb::handle object);
bool is_scalar(nb::handle object);

// The other way from sprat_dtype_name. `input` names the array in an error.
sprat_dtype dtype_named(std::string_view name, std::string_view input);

// The numpy.dtype for a name from sprat_dtype_name, or None for "unknown".
nb::object numpy_dtype(std::string_view name);

}  // namespace sprat::python
