#pragma once

#include "sprat/operators.hpp"
#include "values.h"

namespace sprat::python {

// An operator's input as a read-only array that its function may keep. It shares the elements with
// Sprat or with the array that the run was given.
class LentInput {
 public:
  // If `will_be_kept`, the elements that the run's caller could change are copied at once.
  LentInput(const OperatorCall& call, size_t index, bool will_be_kept);

  PyObject* array() const { return array_.ptr(); }

  // After the function. If it has kept the caller's elements, moves the array to a copy of them and
  // returns true.
  bool settle(const OperatorCall& call);

 private:
  struct Owners {
    nb::object callers;
    std::optional<Value> own;
  };

  size_t index_;
  Owners* owners_ = nullptr;  // They belong to the array.
  nb::object array_;
};

}  // namespace sprat::python
