#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/tensor.h"

namespace sprat {

// A weight or another fixed tensor, shared by all of a model's programs, with the forms that
// devices derive from it. Only compiling and binding use it, which a model does under one lock.
class Constant {
 public:
  explicit Constant(Tensor tensor)
      : dtype_(tensor.dtype()), shape_(tensor.shape()), plain_(std::move(tensor)) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  // The row-major elements, which must not be changed. If only a packed form is held, each call
  // unpacks a new copy.
  Tensor tensor() const { return plain_ ? *plain_ : unpack_(); }

  // Like tensor(), but every caller from now on shares the one copy.
  const Tensor& resident() const {
    if (!plain_) plain_ = unpack_();
    is_resident_ = true;
    return *plain_;
  }

  // The form called `key`, made by make(tensor()) the first time. The key must tell apart every
  // type and parameter of `make`.
  template <class Make>
  auto derived(const std::string& key, const Make& make) const {
    using Form = decltype(make(tensor()));
    std::shared_ptr<const void>& form = forms_[key];
    if (!form) form = std::make_shared<const Form>(make(tensor()));
    return std::static_pointer_cast<const Form>(form);
  }

  // Like derived(), for a form from which unpack(form) gives the tensor back bit for bit. It takes
  // the place of the row-major elements, so that the weight is held once.
  template <class Make, class Unpack>
  auto packed(const std::string& key, const Make& make, Unpack unpack) const {
    auto form = derived(key, make);
    if (plain_ && !is_resident_) {
      unpack_ = [form, unpack] { return unpack(*form); };
      plain_.reset();
    }
    return form;
  }

 private:
  DType dtype_;
  Shape shape_;
  mutable std::optional<Tensor> plain_;
  mutable bool is_resident_ = false;
  mutable std::function<Tensor()> unpack_;
  mutable std::map<std::string, std::shared_ptr<const void>> forms_;
};

}  // namespace sprat
