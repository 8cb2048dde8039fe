// Makes the neutral form from trees in any numbering, and finds what is wrong with them.
#pragma once

#include <functional>
#include <optional>

#include "forest/allowance.h"
#include "forest/forest.h"

namespace sprat::forest {

enum class Comparison { kAtMost, kBelow, kAtLeast, kAbove };

// Where a test leads, in the file's numbers for its nodes.
struct Branches {
  int64_t yes;
  int64_t no;
  bool missing_is_yes;
};

struct Fork {
  Test test;
  int64_t left;
  int64_t right;
};

// The nodes of one tree are numbered from 0 to `nodes`, though not all need be reached.
struct TreeOutline {
  int64_t nodes;
  int64_t root = 0;
  int64_t output = 0;
};

// Faults are model errors.
class Builder {
 public:
  // Returns a node's test, or nothing once it has called add_leaf() for it.
  using Visit = std::function<std::optional<Fork>(int64_t node)>;

  Builder(int64_t features, Head head, Allowance& allowance, int64_t leaf_width = 1);

  Forest& forest() { return forest_; }
  Allowance& allowance() { return allowance_; }

  int32_t channel(int64_t feature, Reading reading = Reading::kNumber);

  // Channels::rounds must be set first.
  Fork compare(int32_t channel, Comparison comparison, double value, Branches branches) const;
  Fork member(int32_t channel, std::vector<double> members, Branches branches);

  // Returns its values, which start as zeros.
  std::span<double> add_leaf(int64_t id);

  // Makes the leaf that was just added a linear function of some features.
  void make_linear(double constant, std::span<const int64_t> features,
                   std::span<const double> coefficients);

  void add_tree(const TreeOutline& outline, const Visit& visit);

  // A leaf's place has bit i set where test i sends a row right. A forest cannot mix the two kinds.
  // Returns the values of all its leaves, which start as zeros.
  std::span<double> add_oblivious_tree(std::span<const Test> tests);

  void reserve(size_t leaves);
  Forest finish() &&;

 private:
  struct Pending {
    int64_t node;
    int64_t parent;  // Among all splits; negative for the root.
    int32_t depth;
    bool is_right;
  };

  void add_nodes(const TreeOutline& outline, const Visit& visit, Tree& tree);
  std::span<double> add_values(size_t leaves);
  void add_plain_lines(size_t leaves);
  Tree start_tree(int64_t output) const;
  size_t leaf_count() const { return forest_.leaves.values.size() / forest_.leaves.width; }

  int64_t features_;
  Allowance& allowance_;
  Forest forest_;
  HashIndex channels_;
  std::vector<int32_t> channel_numbers_{0};
  HashIndex set_hashes_;
  std::vector<Test> set_tests_{Test()};  // For each hash, a test of the last set that had it.
  std::vector<Pending> pending_;
  std::vector<uint32_t>
      last_tree_;  // For each of the file's nodes, the last tree that split there.
};

// Calls `work`, and names the tree in its errors.
template <class Work>
auto in_tree(size_t tree, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.fault(), "tree {}: {}", tree, error.what());
  }
}

// The most outputs that a forest may have, and the most numbers in all its leaves.
inline constexpr int64_t kMostOutputs = 1 << 20;
inline constexpr size_t kMostLeafValues = size_t{1} << 30;

// The count, if it is from 1 to kMostOutputs. `what` names it in the error, as "classes".
int64_t checked_outputs(int64_t count, std::string_view what);

}  // namespace sprat::forest
