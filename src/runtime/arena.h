#pragma once

#include <cstddef>
#include <vector>

namespace sprat {

// Lays out one block of memory for buffers that come and go in a known order.
class ArenaPlanner {
 public:
  // The offset, aligned to kAlignment, of a buffer that lives until it is released.
  size_t place(size_t bytes);
  void release(size_t offset, size_t bytes);

  // What the block must hold.
  size_t size() const { return size_; }

 private:
  struct Gap {
    size_t begin;
    size_t end;
  };

  std::vector<Gap> gaps_;  // In order, and never touching.
  size_t size_ = 0;
};

}  // namespace sprat
