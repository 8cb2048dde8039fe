#include <algorithm>

#include "forest/evaluator.h"

namespace sprat::forest {
namespace {

class Plain final : public Evaluator {
 public:
  explicit Plain(std::shared_ptr<const Forest> forest)
      : Evaluator(*forest), forest_(std::move(forest)) {}

  void run(const Job& job) const override {
    constexpr int64_t kRowsInTask = 64;
    job.team.for_each(divide_up(job.table.rows(), kRowsInTask), [&](int64_t task, int /*thread*/) {
      std::vector<double> values(forest_->channels.size());
      std::vector<double> sums(head().outputs());
      const int64_t end = std::min((task + 1) * kRowsInTask, job.table.rows());
      for (int64_t row = task * kRowsInTask; row < end; ++row) run_row(job, row, values, sums);
    });
  }

 private:
  void run_row(const Job& job, int64_t row, std::span<double> values,
               std::span<double> sums) const {
    const Block<double> block{values.data(), 1, 1};
    forest_->channels.read(job.table, row, block);
    std::fill(sums.begin(), sums.end(), forest_->leaves.empty_sum());
    for (int64_t i = 0; i < tree_count(); ++i) {
      const Tree& tree = forest_->trees[i];
      const int32_t place = find_leaf(tree, values);
      const uint32_t leaf = tree.first_leaf + place;
      forest_->leaves.add(leaf, block, 0, &sums[tree.output]);
      if (job.leaves == nullptr) continue;
      job.leaves[row * tree_count() + i] =
          forest_->leaf_ids.empty() ? place : forest_->leaf_ids[leaf];
    }
    head().to_margins(sums, forest_->leaves.aggregate != Aggregate::kSum);
    job.finish(row, sums);
  }

  int32_t find_leaf(const Tree& tree, std::span<const double> values) const {
    const std::span<const Split> splits = forest_->splits_of(tree);
    if (forest_->is_oblivious) {
      int32_t place = 0;
      for (size_t level = 0; level < splits.size(); ++level) {
        if (goes_right(splits[level].test, values)) place |= 1 << level;
      }
      return place;
    }
    int32_t at = splits.empty() ? ~0 : 0;
    while (at >= 0) at = goes_right(splits[at].test, values) ? splits[at].right : splits[at].left;
    return ~at;
  }

  bool goes_right(const Test& test, std::span<const double> values) const {
    const double x = values[test.channel];
    if (std::isnan(x)) return test.missing_goes_right;
    if (test.set < 0) return x >= test.threshold;
    const std::span<const double> members = forest_->sets[test.set];
    return std::binary_search(members.begin(), members.end(), x);
  }

  std::shared_ptr<const Forest> forest_;
};

}  // namespace

std::shared_ptr<const Evaluator> plain_evaluator(std::shared_ptr<const Forest> forest) {
  return std::make_shared<Plain>(std::move(forest));
}

}  // namespace sprat::forest
