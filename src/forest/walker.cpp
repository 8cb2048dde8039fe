#include "forest/walker.h"

#include <array>

#include "forest/floats.h"

namespace sprat::forest {
namespace {

double nan_holding(uint32_t number) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(kNan) | number);
}

uint32_t held_in(double nan) { return static_cast<uint32_t>(std::bit_cast<uint64_t>(nan)); }

// x < threshold exactly when -x >= mirrored(threshold).
double mirrored(double threshold) {
  return std::isnan(threshold) ? -std::numeric_limits<double>::infinity() : just_above(-threshold);
}

// A set has bits of its own for each way that missing values go.
size_t variant_of(const Test& test) { return test.set * size_t{2} + test.missing_goes_right; }

}  // namespace

// Gives the first bit of each variant of a set that is in use.
void Walker::add_sets(const Forest& forest, const Codes& codes, const Allocator& allocator,
                      std::vector<uint32_t>& starts) {
  if (forest.sets.empty()) return;
  starts.assign(forest.sets.size() * 2, 0);
  std::vector<Test> tests;
  uint64_t bits = 1;  // Bit 0 is clear, and is what the tests of numbers look at.
  for (const Split& split : forest.splits) {
    if (split.test.set < 0 || starts[variant_of(split.test)] != 0) continue;
    starts[variant_of(split.test)] = static_cast<uint32_t>(bits);
    tests.push_back(split.test);
    bits += codes.count(split.test.channel);
    if (bits > std::numeric_limits<uint32_t>::max()) {
      fail(Fault::kLimit, "its sets of categories need more than the limit of 2^32 bits");
    }
  }
  set_bits_ = Array<uint32_t>(divide_up<uint64_t>(bits, 32), allocator);
  std::fill_n(set_bits_.data(), set_bits_.size(), 0);
  for (const Test& test : tests) {
    for (const uint32_t code : codes.going_right(forest, test)) {
      const uint32_t bit = starts[variant_of(test)] + code;
      set_bits_[bit / 32] |= 1U << bit % 32;
    }
  }
}

// The children of a tree's split i are its nodes 2i + 1 and 2i + 2.
Walker::Walker(const Forest& forest, std::span<const uint32_t> order, const Codes& codes,
               const Allocator& allocator)
    : is_oblivious_(forest.is_oblivious),
      nodes_(is_oblivious_ ? forest.splits.size() : forest.splits.size() * 2 + forest.trees.size(),
             allocator) {
  std::vector<uint32_t> starts;
  add_sets(forest, codes, allocator, starts);
  const auto channels = static_cast<int32_t>(forest.channels.size());
  const auto is_mirrored = [](const Test& test) { return test.set < 0 && test.missing_goes_right; };
  const auto node_of = [&](const Test& test, uint32_t child) -> Node {
    if (test.set >= 0) return {nan_holding(starts[variant_of(test)]), test.channel + kIsSet, child};
    const bool mirrors = test.missing_goes_right;
    return {mirrors ? mirrored(test.threshold) : test.threshold,
            test.channel + (mirrors ? channels : 0), child};
  };
  uint32_t next_root = 0;
  for (const uint32_t i : order) {
    const Tree& tree = forest.trees[i];
    const std::span<const Split> splits = forest.splits_of(tree);
    const uint32_t root = next_root;
    next_root += is_oblivious_ ? tree.splits : 2 * tree.splits + 1;
    roots_.push_back({root, tree.first_leaf, tree.depth});
    if (is_oblivious_) {
      for (size_t level = 0; level < splits.size(); ++level) {
        nodes_[root + level] = node_of(splits[level].test, is_mirrored(splits[level].test));
      }
      continue;
    }
    const auto place = [&](uint32_t at, int32_t child) {
      nodes_[at] = child < 0 ? Node{nan_holding(tree.first_leaf + ~child), 0, at}
                             : node_of(splits[child].test, root + 2 * child + 1);
    };
    place(root, splits.empty() ? ~0 : 0);
    for (uint32_t split = 0; split < tree.splits; ++split) {
      const uint32_t swap = is_mirrored(splits[split].test) ? 1 : 0;
      place(root + 2 * split + 1 + swap, splits[split].left);
      place(root + 2 * split + 2 - swap, splits[split].right);
    }
  }
}

// With one row, a step has a third fewer instructions.
template <bool kHasSets, bool kIsOneRow, class T>
struct Walker::Stepper {
  const Node* nodes;
  const uint32_t* set_bits;
  Block<T> block;

  uint32_t passes(const Node& node, uint32_t row) const {
    const uint32_t channel = kHasSets ? node.channel & ~kIsSet : node.channel;
    const T x = block.values[kIsOneRow ? channel : channel * block.stride + row];
    const uint32_t reaches = x >= node.threshold ? 1 : 0;
    if constexpr (!kHasSets) return reaches;
    const uint32_t bit = (held_in(node.threshold) + Codes::code_in(x)) & (node.channel >> 31);
    return reaches | (set_bits[bit / 32] >> bit % 32 & 1);
  }

  void read_levels(std::span<const Root> roots, uint32_t* leaves) const {
    for (const Root& root : roots) {
      for (uint32_t row = 0; row < (kIsOneRow ? 1 : block.rows); ++row) {
        uint32_t place = 0;
        for (int32_t level = root.depth; level-- > 0;) {
          const Node& node = nodes[root.node + level];
          place += place + (passes(node, row) ^ node.child);
        }
        leaves[row] = root.first_leaf + place;
      }
      leaves += block.stride;
    }
  }

  void walk(std::span<const Root> roots, uint32_t* leaves) const {
    std::array<uint32_t, kMostWalks> at;
    std::array<uint32_t, kMostWalks> rows;
    std::array<uint32_t, kMostWalks> slots;
    size_t walks = 0;
    int32_t levels_left = 0;
    for (const Root& root : roots) levels_left = std::max(levels_left, root.depth);
    for (uint32_t tree = 0, row = 0; tree < roots.size(); ++walks) {
      at[walks] = roots[tree].node;
      if (!kIsOneRow) rows[walks] = row;
      slots[walks] = tree * block.stride + row;
      if (kIsOneRow || ++row == block.rows) {
        row = 0;
        ++tree;
      }
    }
    // Setting the finished walks aside costs as much as a level, so it is done after every few.
    for (int32_t levels = 6;; levels = 3) {
      if (levels_left <= levels + 1) levels = levels_left;
      for (int32_t level = 0; level < levels; ++level) {
#pragma GCC unroll 4
        for (size_t i = 0; i < walks; ++i) {
          const Node& node = nodes[at[i]];
          at[i] = node.child + passes(node, kIsOneRow ? 0 : rows[i]);
          if (!kIsOneRow) __builtin_prefetch(nodes + at[i]);
        }
      }
      levels_left -= levels;
      if (levels_left == 0) break;
      size_t kept = 0;
      for (size_t i = 0; i < walks; ++i) {
        const Node& node = nodes[at[i]];
        const bool goes_on = node.child != at[i];
        leaves[slots[i]] = held_in(node.threshold);
        at[kept] = at[i];
        if (!kIsOneRow) rows[kept] = rows[i];
        slots[kept] = slots[i];
        kept += goes_on ? 1 : 0;
      }
      if (kept == 0) return;
      walks = kept;
    }
    for (size_t i = 0; i < walks; ++i) leaves[slots[i]] = held_in(nodes[at[i]].threshold);
  }
};

template <class T>
void Walker::find_leaves(std::span<const Root> roots, const Block<T>& block,
                         uint32_t* leaves) const {
  const auto find = [&](const auto& stepper) {
    if (is_oblivious_) return stepper.read_levels(roots, leaves);
    const size_t together = std::max<size_t>(kMostWalks / 2 / block.rows, 1);
    for (size_t first = 0; first < roots.size(); first += together) {
      stepper.walk(roots.subspan(first, std::min(together, roots.size() - first)),
                   leaves + first * block.stride);
    }
  };
  const auto find_with = [&]<bool kHasSets>(std::bool_constant<kHasSets>) {
    if (block.stride == 1)
      return find(Stepper<kHasSets, true, T>{nodes_.data(), set_bits_.data(), block});
    find(Stepper<kHasSets, false, T>{nodes_.data(), set_bits_.data(), block});
  };
  set_bits_.empty() ? find_with(std::false_type()) : find_with(std::true_type());
}

template void Walker::find_leaves(std::span<const Root>, const Block<float>&, uint32_t*) const;
template void Walker::find_leaves(std::span<const Root>, const Block<double>&, uint32_t*) const;

}  // namespace sprat::forest
