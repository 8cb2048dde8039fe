// This program's operator new and Sprat's tensor memory, which are counted and can be made to fail.
#pragma once

#include <cstdint>

namespace heap {

void take_over_tensors();

int64_t live_blocks();
int64_t live_bytes();

// While one of these lasts, `failures` allocations in a row fail, after `successes` that do not.
class Shortage {
 public:
  Shortage(int64_t successes, int64_t failures);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  static bool has_begun();
};

}  // namespace heap
