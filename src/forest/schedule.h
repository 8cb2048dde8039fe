// The cost rule: which trees are swept and which are walked, and from how many rows on.
#pragma once

#include <vector>

#include "forest/codes.h"

namespace sprat::forest {

// Trees that add to the same outputs by the same method. A run's leaves are summed on their own,
// and then added to the total in double precision.
struct TreeRun {
  // So few that summing in float32 is within 2e-6 of the leaves' magnitudes.
  static constexpr uint32_t kMostTrees = 32;

  uint32_t first;  // In Schedule::order.
  uint32_t trees;
  int32_t output;
  bool is_swept;
};

// It does not depend on the CPU, so neither does the order of any sum.
struct Schedule {
  std::vector<uint32_t> order;  // The forest's trees; those that are swept come first.
  size_t swept_trees = 0;
  std::vector<TreeRun> runs;

  // A block of fewer rows is walked through all the trees.
  int64_t least_swept_rows = 0;

  // Estimates, in cycles for one row.
  double cost_of_walking = 0;
  double cost_of_sweeping = 0;

  Schedule(const Forest& forest, const Codes& codes);
};

}  // namespace sprat::forest
