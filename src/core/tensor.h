#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/allocator.h"
#include "core/shape.h"

namespace sprat {

// Row-major elements in host memory. Copies share the elements.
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

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t count() const { return element_count(shape_); }
  size_t bytes() const { return buffer_->size(); }
  Buffer& buffer() const { return *buffer_; }

  template <class T = std::byte>
  T* data() const {
    return buffer_->data<T>();
  }

  template <class T>
  std::span<T> elements() const {
    return {data<T>(), bytes() / sizeof(T)};
  }

  // The same elements under another shape of the same count.
  Tensor reshaped(Shape shape) const;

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
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace sprat
