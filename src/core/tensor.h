#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/allocator.h"
#include "core/shape.h"

namespace sprat {

// Row-major elements in host memory. Copies share the elements, so only code that has just made a
// tensor writes to it.
class Tensor {
 public:
  Tensor() = default;

  // The elements are uninitialised. `purpose` names them if they are past the memory limit.
  Tensor(DType dtype, Shape shape, const Allocator& allocator, std::string_view purpose);

  template <class T>
  static Tensor of(const std::vector<T>& elements, Shape shape, const Allocator& allocator) {
    Tensor tensor(kDTypeOf<T>, std::move(shape), allocator, "a constant");
    std::copy(elements.begin(), elements.end(), tensor.data<T>());
    return tensor;
  }

  // A string tensor with its own copy of the characters.
  static Tensor of_texts(std::span<const Text> texts, Shape shape, const Allocator& allocator);

  // Refers to elements that outlive it and all its copies, such as a run's inputs.
  static Tensor borrow(DType dtype, Shape shape, const void* data);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t count() const { return element_count(shape_); }
  size_t bytes() const { return byte_size(dtype_, shape_); }
  bool is_borrowed() const { return buffer_ == nullptr; }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }

  template <class T>
  std::span<T> elements() const {
    return {data<T>(), bytes() / sizeof(T)};
  }

  // The same elements under another shape of the same count.
  Tensor reshaped(Shape shape) const;

  // The elements at one place on the first axis, shared.
  Tensor row(int64_t index) const;

  // A tensor that shares nothing with this one, not even characters.
  Tensor copy(const Allocator& allocator, std::string_view purpose) const;

  // Copies the elements unless they are this tensor's alone.
  void unshare(const Allocator& allocator);

  // Stops counting elements that are shared with nothing, since they are now the user's to keep.
  void hand_over() { buffer_->hand_over(); }

  // A copy of the elements of any compute type, each cast to T.
  template <class T>
  std::vector<T> to_vector() const {
    return ComputeTypes::dispatch(dtype_, [&]<class From>(From) {
      const std::span<From> from = elements<From>();
      return std::vector<T>(from.begin(), from.end());
    });
  }

 private:
  DType dtype_ = DType::kUndefined;
  Shape shape_;
  std::shared_ptr<Buffer> buffer_;  // Null if the elements are borrowed.
  void* data_ = nullptr;
};

}  // namespace sprat
