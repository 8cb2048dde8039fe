// What ONNX's two ways of listing trees have in common.
#pragma once

#include "forest/builder.h"

namespace sprat::ops {

struct EnsembleOptions {
  forest::Aggregate aggregate = forest::Aggregate::kSum;
  bool averages = false;
  int64_t outputs = 1;
  std::vector<double> base = {};  // Empty, or one for each output.
  int64_t labels = 0;             // How many a classifier lists.

  // Whether every weight goes to the one output, whichever target it names.
  bool merges_targets = false;
};

struct Ensemble {
  // Numbered as TreeEnsemble does. The first four are forest::Comparison's.
  enum class Mode { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

  struct Node {
    Mode mode = Mode::kLeaf;
    int64_t feature = 0;
    double value = 0;
    forest::Branches branches = {};
    int64_t link = -1;  // A leaf's last weight, or the place of a node's members.
  };
  struct Weight {
    int64_t target;
    double value;
    int64_t earlier;  // Of the same leaf.
  };

  std::vector<Node> nodes;
  std::vector<Weight> weights;
  std::vector<std::vector<double>> members;
  std::vector<int64_t> roots;

  void add_weight(int64_t leaf, int64_t target, double value, const EnsembleOptions& options);
  forest::Forest build(const EnsembleOptions& options) const;
};

}  // namespace sprat::ops
