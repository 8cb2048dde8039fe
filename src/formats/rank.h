#pragma once

#include "core/error.h"
#include "core/limits.h"

namespace sprat {

inline void check_rank(size_t rank) {
  if (rank > limits::kRank) fail(Fault::kLimit, "a tensor has more than {} axes", limits::kRank);
}

}  // namespace sprat
