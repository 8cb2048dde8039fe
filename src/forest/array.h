#pragma once

#include <algorithm>
#include <span>

#include "core/allocator.h"
#include "core/checked.h"
#include "core/pages.h"

namespace sprat::forest {

// Elements that count against the model's memory limit. They start uninitialised.
template <class T>
class Array {
 public:
  Array() = default;
  Array(size_t size, const Allocator& allocator)
      : buffer_(allocator.allocate(checked_mul(size, sizeof(T)), "the trees")) {
    os::prepare_pages(buffer_.data(), buffer_.size());
  }
  Array(std::span<const T> elements, const Allocator& allocator)
      : Array(elements.size(), allocator) {
    std::copy(elements.begin(), elements.end(), data());
  }

  T* data() const { return buffer_.data<T>(); }
  size_t size() const { return buffer_.size() / sizeof(T); }
  bool empty() const { return size() == 0; }
  T& operator[](size_t index) const { return data()[index]; }

 private:
  Buffer buffer_;
};

}  // namespace sprat::forest
