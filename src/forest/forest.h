// The neutral form: what every reader makes, and every evaluator starts from.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "core/pages.h"
#include "forest/channels.h"
#include "forest/head.h"
#include "graph/attributes.h"

namespace sprat::forest {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A value goes right if it is in the set or, where there is none, if it is at least the threshold.
// So a threshold of NaN sends every number left.
struct Test {
  double threshold = kNan;
  int32_t channel = 0;
  int32_t set : 31 = -1;
  bool missing_goes_right : 1 = false;
};

// A child is a split of the same tree or, if negative, the complement of a leaf's place in it.
struct Split {
  Test test;
  int32_t left = 0;
  int32_t right = 0;
};

// Splits are in preorder, and leaves from left to right. An oblivious tree has one split for each
// level, with no children: the test of level i gives bit i of the leaf's place.
struct Tree {
  uint32_t first_split = 0;
  uint32_t splits = 0;
  uint32_t first_leaf = 0;
  uint32_t leaves = 0;
  int32_t output = 0;  // The first that it adds to.
  int32_t depth = 0;
};

// Each set is sorted, and belongs to one channel.
struct Sets {
  PagedVector<double> members;
  std::vector<size_t> starts{0};

  size_t size() const { return starts.size() - 1; }
  bool empty() const { return size() == 0; }
  std::span<const double> operator[](size_t set) const {
    return std::span(members).subspan(starts[set], starts[set + 1] - starts[set]);
  }
};

enum class Aggregate { kSum, kMin, kMax };

struct Leaves {
  // Of a linear function of the channels.
  struct Term {
    int32_t channel;
    double coefficient;
  };
  struct Line {
    double constant;
    uint32_t first_term;
    uint32_t terms;
  };

  // For the least or the greatest, a NaN among the values takes no part.
  Aggregate aggregate = Aggregate::kSum;
  int64_t width = 1;  // One, or the number of outputs.
  PagedVector<double> values;

  // If not empty, one for each leaf. Its plain value is used only if a term is missing.
  std::vector<Line> lines;
  std::vector<Term> terms;

  bool are_plain_sums() const { return aggregate == Aggregate::kSum && lines.empty(); }
  double empty_sum() const { return aggregate == Aggregate::kSum ? 0 : kNan; }

  double combined(double sum, double value) const {
    if (aggregate == Aggregate::kSum) return sum + value;
    return aggregate == Aggregate::kMin ? std::fmin(sum, value) : std::fmax(sum, value);
  }

  template <class T>
  void add(uint32_t leaf, const Block<T>& block, int64_t row, double* sums) const {
    if (!lines.empty()) {
      const Line& line = lines[leaf];
      double value = line.constant;
      bool lacks_term = false;
      for (const Term& term : std::span(terms).subspan(line.first_term, line.terms)) {
        const T x = block.channel(term.channel)[row];
        lacks_term |= std::isnan(x);
        value += term.coefficient * x;
      }
      *sums += lacks_term ? values[leaf] : value;
      return;
    }
    for (int64_t i = 0; i < width; ++i) sums[i] = combined(sums[i], values[leaf * width + i]);
  }
};

struct Forest : Payload {
  Channels channels;
  bool is_oblivious = false;
  std::vector<Tree> trees;
  PagedVector<Split> splits;
  Sets sets;
  Leaves leaves;
  PagedVector<int32_t> leaf_ids;  // What the library calls each leaf. Empty if that is its place.
  Head head;

  // Whether a label is the class with the largest mean of the leaves' shares, which often tie.
  bool takes_votes() const { return leaves.width > 1 && head.divisors.front() > 1; }

  std::span<const Split> splits_of(const Tree& tree) const {
    return std::span(splits).subspan(tree.first_split, tree.splits);
  }
};

}  // namespace sprat::forest
