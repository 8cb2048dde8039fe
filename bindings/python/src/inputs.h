#pragma once

#include <vector>

#include "arrays.h"

namespace sprat::python {

// The `inputs` of a run, in any of its forms, as the C interface takes them.
class Inputs {
 public:
  Inputs(const Model& model, nb::handle inputs);

  Model::Inputs entries() const { return entries_; }

 private:
  void add_named(const nb::dict& inputs);
  void add_next(const Model& model, nb::handle input);

  nb::object names_;
  std::vector<View> views_;
  std::vector<sprat_input> entries_;
};

}  // namespace sprat::python
