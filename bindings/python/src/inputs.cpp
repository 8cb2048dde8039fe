#include "inputs.h"

namespace sprat::python {
namespace {

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

// A list holds the inputs by position, unless it spells out the elements of the only one.
bool is_positional(const Model& model, nb::handle list) {
  if (model.inputs().size() != 1) return true;
  if (nb::len(list) == 0) return false;
  const nb::object first = list[0];
  return is_scalar(first) ? model.inputs()[0]->rank == 0 : !is_list(first);
}

bool is_mapping(nb::handle object) {
  static const nb::handle mapping =
      nb::object(nb::module_::import_("collections.abc").attr("Mapping")).release();
  return nb::isinstance(object, mapping);
}

}  // namespace

Inputs::Inputs(const Model& model, nb::handle inputs) {
  views_.reserve(model.inputs().size());
  entries_.reserve(model.inputs().size());
  if (PyDict_Check(inputs.ptr())) {
    add_named(nb::steal<nb::dict>(PyDict_Copy(inputs.ptr())));
  } else if (is_list(inputs) && is_positional(model, inputs)) {
    for (const nb::handle input : inputs) add_next(model, input);
  } else if (!is_ndarray(inputs) && is_mapping(inputs)) {
    nb::dict copy;
    copy.update(inputs);
    add_named(copy);
  } else {
    add_next(model, inputs);
  }
}

// Takes a dict of its own, since another thread may change the caller's during the run.
void Inputs::add_named(const nb::dict& inputs) {
  names_ = inputs;
  for (const auto [key, input] : inputs) {
    const char* name = name_to_c(key);
    views_.push_back(view(input, name));
    entries_.push_back({name, views_.back().value});
  }
}

void Inputs::add_next(const Model& model, nb::handle input) {
  const size_t position = entries_.size();
  views_.push_back(
      view(input, position < model.inputs().size() ? model.inputs()[position]->name : "(extra)"));
  entries_.push_back({nullptr, views_.back().value});
}

}  // namespace sprat::python
