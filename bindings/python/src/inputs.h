#pragma once

#include <algorithm>
#include <vector>

#include "values.h"

namespace sprat::python {

// The `inputs` of a run, in any of its forms, as the C interface takes them.
class Inputs {
 public:
  Inputs(const Model& model, nb::handle inputs);

  // What keeps `elements` alive, if they are an input of the run that this thread is in; or null.
  static nb::object owner_in_this_run(const void* elements);

  Model::Inputs entries() const { return entries_; }

  bool any_on_device() const {
    return std::any_of(views_.begin(), views_.end(), std::mem_fn(&View::is_on_device));
  }

 private:
  // Makes these the thread's inputs while they live. An operator may run another model.
  class Current {
   public:
    explicit Current(const Inputs* inputs);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    const Inputs* outer_;
  };

  void add_named(const Model& model, const nb::dict& inputs);
  void add_next(const Model& model, nb::handle input);

  nb::object names_;
  std::vector<View> views_;
  std::vector<sprat_input> entries_;
  Current current_{this};
};

}  // namespace sprat::python
