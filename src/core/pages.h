// Memory for large scaffolding that is freed once a model has loaded. The C library would keep it,
// below whatever was allocated after it; whole pages go back to the system.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/os.h"

namespace sprat {
template <class T>
struct PageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard names it.

  // Below this, two calls to the system cost more than the memory is worth.
  static constexpr size_t kLeastBytes = size_t{64} << 10;

  PageAllocator() = default;
  template <class Other>
  explicit PageAllocator(const PageAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) const {
    if (count * sizeof(T) < kLeastBytes) return std::allocator<T>().allocate(count);
    return static_cast<T*>(os::map_pages(count * sizeof(T)));
  }

  void deallocate(T* memory, size_t count) const {
    if (count * sizeof(T) < kLeastBytes) return std::allocator<T>().deallocate(memory, count);
    os::unmap_pages(memory, count * sizeof(T));
  }

  bool operator==(const PageAllocator&) const = default;
};

template <class T>
using PagedVector = std::vector<T, PageAllocator<T>>;

template <class T>
void reserve_to_fill(PagedVector<T>& vector, size_t count) {
  vector.reserve(count);
  os::prepare_pages(vector.data(), count * sizeof(T));
}

}  // namespace sprat
