#pragma once

#include <cstddef>
#include <string_view>

#include "core/error.h"

namespace sprat::forest {

// A file may declare a vast size, or have many nodes share one list. So all that it stands for is
// counted, and must stay in proportion to it.
class Allowance {
 public:
  static constexpr size_t kRatio = 128;

  explicit Allowance(size_t file_bytes, size_t floor = size_t{64} << 20)
      : limit_(floor + kRatio * file_bytes), left_(limit_) {}

  // Call it before the work. `what` names the items in the limit error.
  void spend(size_t count, size_t bytes_each, std::string_view what) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > left_) {
      fail(Fault::kLimit, "its {} take it past {} bytes, the limit for a forest of its size", what,
           limit_);
    }
    left_ -= bytes;
  }

 private:
  size_t limit_;
  size_t left_;
};

}  // namespace sprat::forest
