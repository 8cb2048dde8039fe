// Follows rows down trees of any size. Many walks advance together, one level at a time and with no
// branch on the data, so neither a wrong guess nor a wait for memory holds up the rest.
#pragma once

#include "forest/array.h"
#include "forest/codes.h"

namespace sprat::forest {

class Walker {
 public:
  struct Root {
    uint32_t node;
    uint32_t first_leaf;
    int32_t depth;
  };

  // The most walks that advance together, and so the most rows in a block.
  static constexpr int64_t kMostWalks = 512;

  // The trees are stored in this order, in which one row then streams through them.
  Walker(const Forest& forest, std::span<const uint32_t> order, const Codes& codes,
         const Allocator& allocator);

  std::span<const Root> roots() const { return roots_; }

  // The block has each channel, and then each again with its sign changed. Writes each row's leaf,
  // among all the forest's, to leaves[tree * block.stride + row].
  template <class T>
  void find_leaves(std::span<const Root> roots, const Block<T>& block, uint32_t* leaves) const;

 private:
  // NaN fails every comparison, and so goes to the first child. A split that sends missing values
  // right therefore tests the negated channel, and has its children the other way round.
  //
  // A leaf is its own first child, and its threshold is a NaN whose low bits say which leaf it is.
  // Those of a set say where its bits start. In an oblivious tree, `child` is the outcome of a
  // failed test.
  struct Node {
    double threshold;
    int32_t channel;  // Plus kIsSet for a set.
    uint32_t child;
  };

  static constexpr int32_t kIsSet = std::numeric_limits<int32_t>::min();

  template <bool kHasSets, bool kIsOneRow, class T>
  struct Stepper;

  void add_sets(const Forest& forest, const Codes& codes, const Allocator& allocator,
                std::vector<uint32_t>& starts);

  bool is_oblivious_;
  std::vector<Root> roots_;
  Array<Node> nodes_;
  Array<uint32_t> set_bits_;
};

}  // namespace sprat::forest
