#include "forest/schedule.h"

#include <algorithm>
#include <numeric>

#include "forest/sweeper.h"

namespace sprat::forest {
namespace {

// All costs are cycles on an AVX2 core.
constexpr double kRows = kernels::kSweepRows;
constexpr double kWalkedLevel = 5;     // For one row.
constexpr double kWalkedTree = 6;      // For one row.
constexpr double kSweptSplit = 5;      // For a block; also for each page of a set.
constexpr double kSweptTree = 80;      // For a block.
constexpr double kRankedValue = 3;     // For one row.
constexpr double kRankedChannel = 60;  // For a block.
constexpr double kReadValue = 1;       // For one row.

// Rows are taken to spread evenly over the leaves.
double mean_depth(const Forest& forest, const Tree& tree) {
  if (forest.is_oblivious) return tree.depth;
  return std::min<double>(tree.depth, (tree.depth + 2 * std::log2(tree.leaves)) / 3 + 1);
}

double cost_of_walk(const Forest& forest, const Tree& tree) {
  return kWalkedTree + kWalkedLevel * mean_depth(forest, tree);
}

double cost_of_sweep(const Forest& forest, const Tree& tree, const Codes& codes) {
  size_t tests = tree.splits;
  if (!codes.empty()) {
    for (const Split& split : forest.splits_of(tree)) {
      if (split.test.set < 0) continue;
      tests += 2 * std::min<size_t>(forest.sets[split.test.set].size() + 1,
                                    divide_up(codes.count(split.test.channel), 128U));
    }
  }
  return kSweptTree + kSweptSplit * static_cast<double>(tests);
}

}  // namespace

Schedule::Schedule(const Forest& forest, const Codes& codes) : order(forest.trees.size()) {
  const auto channels = static_cast<double>(forest.channels.size());
  std::vector<bool> is_swept(order.size());
  double saved_each_row = -kRankedValue * channels;
  double spent_each_block = kRankedChannel * channels;
  cost_of_walking = kReadValue * channels;
  for (size_t i = 0; i < order.size(); ++i) {
    const Tree& tree = forest.trees[i];
    const double walk = cost_of_walk(forest, tree);
    cost_of_walking += walk;
    if (!Sweeper::can_take(forest, tree)) continue;
    const double sweep = cost_of_sweep(forest, tree, codes);
    if (sweep >= walk * kRows) continue;
    is_swept[i] = true;
    saved_each_row += walk;
    spent_each_block += sweep;
  }
  cost_of_sweeping = cost_of_walking - saved_each_row + spent_each_block / kRows;
  if (cost_of_sweeping < cost_of_walking && saved_each_row > 0) {
    least_swept_rows = static_cast<int64_t>(spent_each_block / saved_each_row) + 1;
    swept_trees = std::count(is_swept.begin(), is_swept.end(), true);
  } else {
    is_swept.assign(order.size(), false);
  }

  // Among trees of like size, loops have the same lengths and end together.
  const auto key = [&](uint32_t i) {
    const Tree& tree = forest.trees[i];
    return std::tuple(!is_swept[i], tree.output, divide_up(tree.leaves, 16U), tree.depth, i);
  };
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return key(a) < key(b); });
  for (uint32_t i = 0; i < order.size(); ++i) {
    const TreeRun run{i, 0, forest.trees[order[i]].output, is_swept[order[i]]};
    if (runs.empty() || runs.back().trees == TreeRun::kMostTrees ||
        runs.back().output != run.output || runs.back().is_swept != run.is_swept) {
      runs.push_back(run);
    }
    ++runs.back().trees;
  }
}

}  // namespace sprat::forest
