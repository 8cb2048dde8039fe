#include "inputs.h"

namespace sprat::python {
namespace {

// A list holds the inputs by position, unless it spells out the elements of the only one.
bool is_positional(const Model& model, nb::handle list) {
  if (model.inputs().size() != 1) return true;
  if (nb::len(list) == 0) return false;
  const nb::object first = list[0];
  if (model.inputs()[0]->kind == SPRAT_SEQUENCE) return nb::len(list) == 1 && is_list(first);
  return is_scalar(first) ? model.inputs()[0]->rank == 0 : !is_list(first);
}

const sprat_spec* first_needed(const Model& model) {
  for (const sprat_spec* spec : model.inputs()) {
    if (spec->unused == 0) return spec;
  }
  return nullptr;
}

// Null if there is none, which the run itself reports.
const sprat_spec* input_named(const Model& model, std::string_view name, size_t guess) {
  const Model::Specs specs = model.inputs();
  if (guess < specs.size() && specs[guess]->name == name) return specs[guess];
  const auto found = std::find_if(specs.begin(), specs.end(),
                                  [&](const sprat_spec* spec) { return spec->name == name; });
  return found == specs.end() ? nullptr : *found;
}

}  // namespace

Inputs::Inputs(const Model& model, nb::handle inputs) {
  views_.reserve(model.inputs().size());
  entries_.reserve(model.inputs().size());
  if (PyDict_Check(inputs.ptr())) {
    add_named(model, nb::steal<nb::dict>(PyDict_Copy(inputs.ptr())));
  } else if (is_list(inputs) && is_positional(model, inputs)) {
    for (const nb::handle input : inputs) add_next(model, input);
  } else if (!is_ndarray(inputs) && is_mapping(inputs)) {
    nb::dict copy;
    copy.update(inputs);
    add_named(model, copy);
  } else if (const sprat_spec* needed = first_needed(model)) {
    views_.push_back(view_as(needed, inputs, needed->name));
    entries_.push_back({needed->name, views_.back().value});
  } else {
    add_next(model, inputs);
  }
}

// Takes a dict of its own, since another thread may change the caller's during the run.
void Inputs::add_named(const Model& model, const nb::dict& inputs) {
  names_ = inputs;
  for (const auto [key, input] : inputs) {
    const char* name = name_to_c(key);
    views_.push_back(view_as(input_named(model, name, entries_.size()), input, name));
    entries_.push_back({name, views_.back().value});
  }
}

void Inputs::add_next(const Model& model, nb::handle input) {
  const size_t position = entries_.size();
  const sprat_spec* spec = position < model.inputs().size() ? model.inputs()[position] : nullptr;
  views_.push_back(view_as(spec, input, spec != nullptr ? spec->name : "(extra)"));
  entries_.push_back({nullptr, views_.back().value});
}

}  // namespace sprat::python
