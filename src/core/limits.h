// The stated limits, each far above real use. docs/limits.md lists them for users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/error.h"

namespace sprat::limits {

inline constexpr size_t kRank = 32;
inline constexpr int kThreads = 1024;

// The longest list of sizes or axes, but for a Split's. Pads has two for each axis.
inline constexpr int64_t kListedSizes = 2 * kRank;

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

[[noreturn]] inline void refuse_listed_sizes(std::string_view tensor, int64_t count,
                                             int64_t limit) {
  fail(Fault::kLimit, "tensor \"{}\" decides sizes and has {} elements, but the limit is {}",
       tensor, count, limit);
}

}  // namespace sprat::limits
