// Shares blocks of rows among threads, and takes each through the schedule's runs of trees.
#include <cstring>

#include "forest/adder.h"
#include "forest/evaluator.h"
#include "forest/sweeper.h"
#include "forest/walker.h"

namespace sprat::forest {
namespace {

using kernels::kSweepRows;
using kernels::Lane;

// Less work than this is done before another thread could start on it.
constexpr double kCyclesWorthSharing = 60'000;

// A walked block's values should stay in the second-level cache beside the trees.
constexpr int64_t kBlockBytes = int64_t{256} << 10;

// Where each of one thread's arrays starts in its scratch space.
struct Layout {
  size_t lanes = 0;
  size_t places = 0;
  size_t values = 0;
  size_t leaves = 0;
  size_t sums = 0;
  size_t bytes = 0;

  template <class T>
  size_t add(int64_t count) {
    return std::exchange(bytes, bytes + round_up(count * sizeof(T), kAlignment));
  }
};

// Where votes tie, the label is decided by rounding, and so by the order of the trees in the file.
// Gives each tree's place in the schedule, or nothing if no order can round differently.
std::vector<uint32_t> order_for_ties(const Forest& forest, const Schedule& schedule) {
  const auto is_whole = [](double vote) { return vote == 0 || vote == 1; };
  const std::span<const double> votes = forest.leaves.values;
  if (!forest.takes_votes() || forest.head.labelling != Labelling::kLargest ||
      std::all_of(votes.begin(), votes.end(), is_whole)) {
    return {};
  }
  std::vector<uint32_t> places(schedule.order.size());
  for (uint32_t i = 0; i < places.size(); ++i) places[schedule.order[i]] = i;
  return places;
}

class Tuned final : public Evaluator {
 public:
  Tuned(const Forest& forest, const Allocator& allocator)
      : Evaluator(forest),
        kernels_(kernels::forest_kernels(kernels::best())),
        channels_(forest.channels),
        codes_(forest),
        schedule_(forest, codes_),
        walker_(forest, schedule_.order, codes_, allocator),
        adder_(forest, schedule_, kernels_, allocator),
        leaf_ids_(forest.leaf_ids, allocator),
        order_for_ties_(order_for_ties(forest, schedule_)),
        may_be_unset_(forest.leaves.aggregate != Aggregate::kSum) {
    if (schedule_.swept_trees == 0 || kernels_.sweep == nullptr) return;
    sweeper_ = Sweeper::of(forest, std::span(schedule_.order).first(schedule_.swept_trees), codes_,
                           kernels_, allocator);
  }

  void run(const Job& job) const override {
    if (job.table.rows() == 0) return;
    channels_.needs_doubles(job.table) ? run_as<double>(job) : run_as<float>(job);
  }

 private:
  bool sweeps(int64_t rows) const { return sweeper_ && rows >= schedule_.least_swept_rows; }

  bool may_walk_swept_rows() const {
    return schedule_.swept_trees < schedule_.order.size() || !order_for_ties_.empty();
  }

  // Leaves look at channel 0, so there is always one.
  int64_t channel_count() const { return std::max<int64_t>(channels_.size(), 1); }

  template <class T>
  void run_as(const Job& job) const {
    const int64_t rows = job.table.rows();
    const bool may_sweep = sweeps(rows);
    const double cost = may_sweep ? schedule_.cost_of_sweeping : schedule_.cost_of_walking;
    const bool is_shared = cost * static_cast<double>(rows) > kCyclesWorthSharing;
    int64_t height = kSweepRows;
    if (!may_sweep) {
      const int64_t row_bytes = 2 * channel_count() * sizeof(T) + head().outputs() * sizeof(double);
      height = std::clamp<int64_t>(kBlockBytes / row_bytes, 1, Walker::kMostWalks);
      height = divide_up(
          rows, round_up<int64_t>(divide_up(rows, height), is_shared ? job.team.threads() : 1));
    }
    const int64_t blocks = divide_up(rows, height);
    const bool walks = !may_sweep || may_walk_swept_rows() || !sweeps(rows - (blocks - 1) * height);

    Layout layout;
    layout.lanes = layout.add<Lane>(may_sweep ? sweeper_->lane_count() : 0);
    layout.places = layout.add<Lane>(may_sweep ? TreeRun::kMostTrees : 0);
    layout.values = layout.add<T>(channel_count() * height * (walks ? 2 : 1));
    layout.leaves = layout.add<uint32_t>(TreeRun::kMostTrees * height);
    layout.sums = layout.add<double>(head().outputs() * height);

    const auto run_task = [&](int64_t block, Buffer& scratch) {
      if (scratch.size() == 0) {
        scratch = job.allocator.allocate(layout.bytes, "the run's working memory");
        // The kernels work on whole vectors, and so past a block's last row.
        if (may_sweep || channels_.size() == 0) std::memset(scratch.data(), 0, layout.leaves);
      }
      const int64_t first = block * height;
      run_block<T>(job, first, std::min(height, rows - first), layout, scratch.data());
    };
    if (blocks == 1 || !is_shared) {
      Buffer scratch;
      for (int64_t block = 0; block < blocks; ++block) run_task(block, scratch);
      return;
    }
    std::vector<Buffer> scratch(job.team.threads());
    job.team.for_each(blocks, [&](int64_t block, int thread) { run_task(block, scratch[thread]); });
  }

  template <class T>
  void run_block(const Job& job, int64_t first, int64_t rows, const Layout& layout,
                 std::byte* scratch) const {
    auto* lanes = reinterpret_cast<Lane*>(scratch + layout.lanes);
    auto* places = reinterpret_cast<Lane*>(scratch + layout.places);
    auto* leaves = reinterpret_cast<uint32_t*>(scratch + layout.leaves);
    const std::span sums(reinterpret_cast<double*>(scratch + layout.sums), rows * head().outputs());
    const bool is_swept = sweeps(rows);
    const Block<T> block{reinterpret_cast<T*>(scratch + layout.values),
                         is_swept ? kSweepRows : rows, rows};

    channels_.read(job.table, first, block);
    codes_.encode(block);
    const bool has_missing = is_swept && sweeper_->fill_lanes(block, lanes);
    if (!is_swept || may_walk_swept_rows()) {
      kernels_.of<T>().negate(block.values, channels_.size() * block.stride,
                              block.channel(channels_.size()));
    }

    adder_.start(sums);
    for (const TreeRun& run : schedule_.runs) {
      if (!is_swept || !run.is_swept) {
        walker_.find_leaves(walker_.roots().subspan(run.first, run.trees), block, leaves);
      } else if (adder_.takes_places(run) && job.leaves == nullptr) {
        for (uint32_t i = 0; i < run.trees; ++i) {
          sweeper_->find_places(run.first + i, has_missing, lanes, places[i]);
        }
        adder_.add(run, places, rows, sums.data());
        continue;
      } else {
        for (uint32_t i = 0; i < run.trees; ++i) {
          sweeper_->find_leaves(run.first + i, has_missing, lanes, leaves + i * kSweepRows);
        }
      }
      adder_.add(run, leaves, block, sums.data());
      if (job.leaves == nullptr) continue;
      name_leaves(run, leaves, block.stride, rows, job.leaves + first * tree_count());
    }
    for (int64_t row = 0; !order_for_ties_.empty() && row < rows; ++row) {
      const std::span<double> own = sums.subspan(row * head().outputs(), head().outputs());
      if (head().has_near_tie(own))
        add_in_order(Block<T>{block.values + row, block.stride, 1}, own);
    }
    head().to_margins(sums, may_be_unset_);
    job.finish(first, sums);
  }

  template <class T>
  void add_in_order(const Block<T>& row, std::span<double> sums) const {
    adder_.start(sums);
    for (const uint32_t place : order_for_ties_) {
      uint32_t leaf = 0;
      walker_.find_leaves(walker_.roots().subspan(place, 1), row, &leaf);
      adder_.add({place, 1, 0, false}, &leaf, row, sums.data());
    }
  }

  void name_leaves(const TreeRun& run, const uint32_t* leaves, int64_t stride, int64_t rows,
                   int32_t* names) const {
    for (int64_t row = 0; row < rows; ++row, names += tree_count()) {
      for (uint32_t i = 0; i < run.trees; ++i) {
        const uint32_t leaf = leaves[i * stride + row];
        names[schedule_.order[run.first + i]] =
            leaf_ids_.empty()
                ? static_cast<int32_t>(leaf - walker_.roots()[run.first + i].first_leaf)
                : leaf_ids_[leaf];
      }
    }
  }

  const kernels::ForestKernels& kernels_;
  Channels channels_;
  Codes codes_;
  Schedule schedule_;
  Walker walker_;
  Adder adder_;
  Array<int32_t> leaf_ids_;
  std::vector<uint32_t> order_for_ties_;
  bool may_be_unset_;
  std::optional<Sweeper> sweeper_;
};

}  // namespace

std::shared_ptr<const Evaluator> tuned_evaluator(const Forest& forest, const Allocator& allocator) {
  return std::make_shared<Tuned>(forest, allocator);
}

}  // namespace sprat::forest
