#include "lent_input.h"

#include "inputs.h"

namespace sprat::python {

LentInput::LentInput(const OperatorCall& call, size_t index, bool will_be_kept) : index_(index) {
  sprat_operand input{};
  detail::check(sprat_call_get_input(call.get(), index, &input));
  if (input.dtype == SPRAT_STRING) {
    array_ = to_read_only_array(input, nb::none());
    return;
  }
  owners_ = new Owners;
  // Not an array or a buffer, so NumPy will not make the input writable, and its views hold it.
  const nb::capsule base(owners_, [](void* held) noexcept { delete static_cast<Owners*>(held); });
  if (!will_be_kept) owners_->callers = Inputs::owner_in_this_run(input.data);
  if (!owners_->callers) input.data = owners_->own.emplace(call.keep_input(index)).data();
  array_ = to_read_only_array(input, base);
}

bool LentInput::settle(const OperatorCall& call) {
  if (owners_ == nullptr || owners_->own || Py_REFCNT(array()) == 1) return false;
  // The caller's array stays alive too, for any view that was made meanwhile.
  move_elements(array_, owners_->own.emplace(call.keep_input(index_)).data());
  return true;
}

}  // namespace sprat::python
