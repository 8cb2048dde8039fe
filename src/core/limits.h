// The stated limits, each far above real use. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

#include "core/error.h"

namespace sprat::limits {

inline constexpr size_t kRank = 32;
inline constexpr int kThreads = 1024;

// Each size, stride, dilation and pad of a window, so that offsets from them cannot overflow.
inline constexpr int kWindow = 1 << 24;

// Graphs within graphs, and types within types.
inline constexpr int kNesting = 64;

// What one archive may unpack to. Weights hardly compress, so the ratio counts only past the floor.
inline constexpr size_t kArchiveEntries = 10'000;
inline constexpr size_t kArchiveRatio = 200;
inline constexpr size_t kArchiveFloor = size_t{1} << 30;

inline void check_rank(size_t rank) {
  if (rank > kRank) fail(Fault::kLimit, "a tensor has more than {} axes", kRank);
}

}  // namespace sprat::limits
