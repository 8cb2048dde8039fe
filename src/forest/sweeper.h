// Takes a block of rows through small trees by testing every split for all rows at once. Each value
// is first replaced by its rank among its channel's thresholds, so that a test is one of bytes.
#pragma once

#include <optional>

#include "forest/array.h"
#include "forest/codes.h"
#include "kernels/forest.h"

namespace sprat::forest {

class Sweeper {
 public:
  // Whether a leaf's place fits one byte, or two for an oblivious tree.
  static bool can_take(const Forest& forest, const Tree& tree) {
    return tree.leaves <= (forest.is_oblivious ? 1U << 16 : 1U << 8);
  }

  // Takes these of the forest's trees, and numbers them in this order. Empty if they need more
  // lanes than can be numbered.
  static std::optional<Sweeper> of(const Forest& forest, std::span<const uint32_t> trees,
                                   const Codes& codes, const kernels::ForestKernels& kernels,
                                   const Allocator& allocator);

  int64_t lane_count() const { return lane_count_; }

  // For a block with a stride of kSweepRows. Returns whether it has missing values.
  template <class T>
  bool fill_lanes(const Block<T>& block, kernels::Lane* lanes) const;

  // For a tree of at most 256 leaves: the place in it of each row's leaf.
  void find_places(size_t tree, bool has_missing, kernels::Lane* lanes,
                   kernels::Lane& places) const;

  // For any tree: each row's leaf, among all the forest's.
  void find_leaves(size_t tree, bool has_missing, kernels::Lane* lanes, uint32_t* leaves) const;

 private:
  class Planner;

  struct SweptTree {
    uint32_t first_split;
    uint32_t splits;
    uint32_t first_page;
    uint32_t pages;
    uint32_t first_leaf;
  };

  struct NumberChannel {
    int32_t channel;
    int32_t lane;
    int32_t twin_lane;  // Negative if no split sends missing values right.
    size_t first_step;
    int32_t pivots;
    int32_t levels;
    int32_t pages;
  };

  // The lane of bits, and then one of bytes for each page of codes.
  struct SetChannel {
    int32_t channel;
    int32_t lane;
    int32_t pages;
  };

  static constexpr uint32_t kPageCodes = 128;

  Sweeper() = default;

  const kernels::ForestKernels* kernels_ = nullptr;
  bool is_oblivious_ = false;
  int64_t channel_count_ = 0;
  int64_t lane_count_ = 0;
  std::vector<SweptTree> trees_;
  std::vector<NumberChannel> numbers_;
  std::vector<SetChannel> sets_;
  Array<kernels::SweptSplit> splits_;
  Array<kernels::SetPage> pages_;
  Array<float> float_steps_;
  Array<double> double_steps_;
};

}  // namespace sprat::forest
