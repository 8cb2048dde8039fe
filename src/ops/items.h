// Lists that a run can make as long as it likes: sequences, and the steps of a loop.
#pragma once

#include <bit>

#include "core/allocator.h"
#include "core/checked.h"

namespace sprat::ops {

// An item takes about this much beside its elements, which are all that the allocator counts.
inline constexpr size_t kItemBytes = 256;

// A limit error unless that many items fit in the memory that is left.
inline void expect_room_for_items(size_t count, const Allocator& allocator) {
  allocator.allocate(checked_mul(count, kItemBytes), "a list of tensors");
}

// The same for a list that grows by one, which is looked at only when it has doubled.
inline void expect_room_to_grow(size_t count, const Allocator& allocator) {
  constexpr size_t kFew = 1024;
  if (count >= kFew && std::has_single_bit(count)) expect_room_for_items(count, allocator);
}

}  // namespace sprat::ops
