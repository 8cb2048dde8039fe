#pragma once

#include <algorithm>
#include <vector>

#include "values.h"

namespace sprat::python {

// The `inputs` of a run, in any of its forms, as the C interface takes them.
class Inputs {
 public:
  Inputs(const Model& model, nb::handle inputs);

  Model::Inputs entries() const { return entries_; }

  bool any_on_device() const {
    return std::any_of(views_.begin(), views_.end(), std::mem_fn(&View::is_on_device));
  }

 private:
  void add_named(const Model& model, const nb::dict& inputs);
  void add_next(const Model& model, nb::handle input);

  nb::object names_;
  std::vector<View> views_;
  std::vector<sprat_input> entries_;
};

}  // namespace sprat::python
