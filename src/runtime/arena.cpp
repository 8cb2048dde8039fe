#include "runtime/arena.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/checked.h"

namespace sprat {

size_t ArenaPlanner::place(size_t bytes) {
  bytes = round_up(bytes, kAlignment);
  if (bytes == 0) return 0;
  auto best = gaps_.end();
  // Real programs leave a few dozen gaps, and a bound keeps the search linear in the steps.
  constexpr std::ptrdiff_t kMostSearched = 256;
  for (auto gap = gaps_.end() - std::min(std::ssize(gaps_), kMostSearched); gap != gaps_.end();
       ++gap) {
    const size_t room = gap->end - gap->begin;
    if (room >= bytes && (best == gaps_.end() || room < best->end - best->begin)) best = gap;
  }
  if (best == gaps_.end()) {
    size_t offset = size_;
    if (!gaps_.empty() && gaps_.back().end == size_) {
      offset = gaps_.back().begin;
      gaps_.pop_back();
    }
    size_ = checked_add(offset, bytes);
    return offset;
  }
  const size_t offset = best->begin;
  best->begin += bytes;
  if (best->begin == best->end) gaps_.erase(best);
  return offset;
}

void ArenaPlanner::release(size_t offset, size_t bytes) {
  if (bytes == 0) return;
  Gap freed{offset, offset + round_up(bytes, kAlignment)};
  auto next = std::partition_point(gaps_.begin(), gaps_.end(),
                                   [&](const Gap& gap) { return gap.end < freed.begin; });
  while (next != gaps_.end() && next->begin <= freed.end) {
    freed = {std::min(freed.begin, next->begin), std::max(freed.end, next->end)};
    next = gaps_.erase(next);
  }
  gaps_.insert(next, freed);
}

}  // namespace sprat
