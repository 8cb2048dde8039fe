#include "ops/tree_attributes.h"

#include "forest/builder.h"
#include "ops/cast.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using forest::Fork;

// Numbered as TreeEnsemble does. The first four are forest::Comparison's.
enum class Mode { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };

constexpr auto kModeNames =
    std::to_array<std::string_view>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT",
                                     "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"});

// What the two ways of listing trees have in common.
struct Ensemble {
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
  Ints roots;
  mutable size_t visits = 0;

  // Trees may share nodes, so a small file could stand for a vast forest.
  const Node& visited(int64_t index) const {
    constexpr size_t kMostRepeats = 64;
    if (++visits > 2 * kMostRepeats * (nodes.size() + roots.size())) {
      fail(Fault::kLimit, "its trees share their nodes more than {} times over", kMostRepeats);
    }
    return nodes[index];
  }

  void add_weight(int64_t leaf, int64_t target, double value, const EnsembleOptions& options) {
    if (options.merges_targets) target = 0;
    if (target < 0 || target >= options.outputs) {
      fail(Fault::kModel, "a leaf adds to target {}, but there are {}", target, options.outputs);
    }
    weights.push_back({target, value, std::exchange(nodes[leaf].link, std::ssize(weights))});
  }

  // For each tree, the one target of all its leaves. Empty if some tree has several.
  Ints sole_targets() const {
    Ints targets;
    std::vector<size_t> last_tree(nodes.size());
    for (const int64_t root : roots) {
      int64_t& target = targets.emplace_back(-1);
      for (Ints pending{root}; !pending.empty();) {
        const Node& node = visited(pending.back());
        const bool is_new =
            std::exchange(last_tree[pending.back()], targets.size()) != targets.size();
        pending.pop_back();
        if (!is_new) continue;
        if (node.mode != Mode::kLeaf) {
          pending.insert(pending.end(), {node.branches.yes, node.branches.no});
          continue;
        }
        for (int64_t at = node.link; at >= 0; at = weights[at].earlier) {
          if (target >= 0 && target != weights[at].target) return {};
          target = weights[at].target;
        }
      }
      target = std::max<int64_t>(target, 0);
    }
    return targets;
  }

  // Converters spell a set as a chain of tests for equality that share their true branch.
  Fork fork_of(const Node& node, forest::Builder& builder) const {
    forest::Branches branches = node.branches;
    if (node.mode < Mode::kEqual) {
      return builder.compare(builder.channel(node.feature),
                             static_cast<forest::Comparison>(node.mode), node.value, branches);
    }
    std::vector<double> set =
        node.mode == Mode::kMember ? members[node.link] : std::vector{node.value};
    // NaN is unequal to everything, as in ONNX Runtime.
    if (node.mode == Mode::kUnequal) branches = {branches.no, branches.yes, false};
    while (node.mode == Mode::kEqual && set.size() <= nodes.size()) {
      const Node& next = nodes[branches.no];
      if (next.mode != Mode::kEqual || next.feature != node.feature ||
          next.branches.yes != branches.yes) {
        break;
      }
      set.push_back(next.value);
      branches.no = next.branches.no;
      branches.missing_is_yes |= next.branches.missing_is_yes;
    }
    return builder.member(builder.channel(node.feature, forest::Reading::kExact), std::move(set),
                          branches);
  }

  forest::Forest build(const EnsembleOptions& options) const {
    forest::Head head = forest::Head::of(options.outputs, DType::kFloat64);
    if (!options.base.empty()) head.base = options.base;
    if (head.outputs() != options.outputs) {
      fail(Fault::kModel, "it has {} base values for {} targets", head.outputs(), options.outputs);
    }
    if (options.averages) head.divisors.assign(options.outputs, std::max<double>(roots.size(), 1));
    const Ints targets = sole_targets();
    forest::Builder builder(std::numeric_limits<int32_t>::max(), std::move(head),
                            targets.empty() ? options.outputs : 1);
    forest::Leaves& leaves = builder.forest().leaves;
    leaves.aggregate = options.aggregate;
    const forest::Builder::Visit visit = [&](int64_t index) -> std::optional<Fork> {
      if (visited(index).mode != Mode::kLeaf) return fork_of(nodes[index], builder);
      const std::span<double> values = builder.add_leaf(index);
      std::fill(values.begin(), values.end(), leaves.empty_sum());
      for (int64_t at = nodes[index].link; at >= 0; at = weights[at].earlier) {
        double& value = values[targets.empty() ? weights[at].target : 0];
        value = leaves.combined(value, weights[at].value);
      }
      return std::nullopt;
    };
    for (size_t i = 0; i < roots.size(); ++i) {
      builder.add_tree({std::ssize(nodes), roots[i], targets.empty() ? 0 : targets[i]}, visit);
    }
    return std::move(builder).finish();
  }
};

// Lists that must be as long as one another.
class Lists {
 public:
  Lists(const Attributes& attributes, const std::string& first)
      : attributes_(attributes), first_(first), size_(attributes.get<Ints>(first, {}).size()) {}

  size_t size() const { return size_; }

  template <class List>
  List checked(List list, std::string_view name) const {
    if (list.size() == size_) return list;
    fail(Fault::kModel, "attribute \"{}\" has {} entries, but \"{}\" has {}", name, list.size(),
         first_, size_);
  }

  Ints integers(const std::string& name) const {
    return checked(attributes_.get<Ints>(name, {}), name);
  }
  std::vector<double> numbers(const std::string& name) const {
    return checked(numbers_of(attributes_, name), name);
  }
  Ints missing_is_yes() const {
    const std::string name = "nodes_missing_value_tracks_true";
    return attributes_.get<Ints>(name, {}).empty() ? Ints(size_) : integers(name);
  }

 private:
  const Attributes& attributes_;
  std::string first_;
  size_t size_;
};

Mode mode_named(std::string_view name) {
  const auto* found = std::find(kModeNames.begin(), kModeNames.end(), name);
  if (found == kModeNames.end() || name == "BRANCH_MEMBER") {
    fail(Fault::kModel, "a node has the unknown mode \"{}\"", name);
  }
  return static_cast<Mode>(found - kModeNames.begin());
}

}  // namespace

std::vector<double> numbers_of(const Attributes& attributes, const std::string& name) {
  for (const std::string& spelling : {name + "_as_tensor", name}) {
    const auto found = attributes.entries().find(spelling);
    if (found == attributes.entries().end()) continue;
    const Tensor list = to_tensor(found->second, attribute_allocator());
    if (list.count() == 0) continue;
    return cast_tensor(list, DType::kFloat64, attribute_allocator()).to_vector<double>();
  }
  return {};
}

forest::Forest read_numbered_trees(const Attributes& attributes, const std::string& prefix,
                                   const EnsembleOptions& options) {
  const Lists nodes(attributes, "nodes_treeids");
  const Ints trees = nodes.integers("nodes_treeids");
  const Ints ids = nodes.integers("nodes_nodeids");
  const auto key_of = [](int64_t tree, int64_t id) {
    if (!std::in_range<int32_t>(tree) || !std::in_range<int32_t>(id)) {
      fail(Fault::kModel, "node {} of tree {} is out of range", id, tree);
    }
    return static_cast<uint64_t>(tree) << 32 | static_cast<uint32_t>(id);
  };
  Ensemble ensemble;
  forest::HashIndex places;
  forest::HashIndex known_trees;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (places.add(key_of(trees[i], ids[i])) != i + 1) {
      fail(Fault::kModel, "tree {} has node {} twice", trees[i], ids[i]);
    }
    if (known_trees.add(trees[i]) > ensemble.roots.size()) ensemble.roots.push_back(i);
  }
  const auto place_of = [&](int64_t tree, int64_t id) {
    const int64_t entry = places.find(key_of(tree, id));
    if (entry == 0) fail(Fault::kModel, "tree {} has no node {}", tree, id);
    return entry - 1;
  };

  const auto modes =
      nodes.checked(attributes.get<std::vector<std::string>>("nodes_modes", {}), "nodes_modes");
  const Ints features = nodes.integers("nodes_featureids");
  const std::vector<double> values = nodes.numbers("nodes_values");
  const Ints yes = nodes.integers("nodes_truenodeids");
  const Ints no = nodes.integers("nodes_falsenodeids");
  const Ints missing_is_yes = nodes.missing_is_yes();
  ensemble.nodes.resize(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Mode mode = mode_named(modes[i]);
    if (mode == Mode::kLeaf) continue;
    ensemble.nodes[i] = {
        mode,
        features[i],
        values[i],
        {place_of(trees[i], yes[i]), place_of(trees[i], no[i]), missing_is_yes[i] != 0}};
  }

  const Lists weights(attributes, prefix + "_ids");
  const Ints targets = weights.integers(prefix + "_ids");
  const Ints weight_trees = weights.integers(prefix + "_treeids");
  const Ints weight_nodes = weights.integers(prefix + "_nodeids");
  const std::vector<double> amounts = weights.numbers(prefix + "_weights");
  for (size_t i = 0; i < weights.size(); ++i) {
    // Old converters give splits weights too, which count for nothing.
    const int64_t leaf = place_of(weight_trees[i], weight_nodes[i]);
    if (ensemble.nodes[leaf].mode != Mode::kLeaf) continue;
    ensemble.add_weight(leaf, targets[i], amounts[i], options);
  }
  return ensemble.build(options);
}

// Here the leaves follow the splits.
forest::Forest read_indexed_trees(const Attributes& attributes, const EnsembleOptions& options) {
  const Lists splits(attributes, "nodes_featureids");
  const Lists leaves(attributes, "leaf_targetids");
  const auto place_of = [&](int64_t index, bool is_leaf) {
    const size_t count = is_leaf ? leaves.size() : splits.size();
    if (index < 0 || static_cast<size_t>(index) >= count) {
      fail(Fault::kModel, "a tree leads to {} {}, but there are {}", is_leaf ? "leaf" : "node",
           index, count);
    }
    return index + (is_leaf ? std::ssize(splits) : 0);
  };
  Ensemble ensemble;
  ensemble.nodes.resize(splits.size() + leaves.size());
  for (const int64_t root : attributes.get<Ints>("tree_roots")) {
    ensemble.roots.push_back(place_of(root, false));
  }
  std::vector<double> set;
  for (const double member : numbers_of(attributes, "membership_values")) {
    std::isnan(member) ? ensemble.members.push_back(std::exchange(set, {})) : set.push_back(member);
  }

  const std::vector<double> modes = splits.numbers("nodes_modes");
  const Ints features = splits.integers("nodes_featureids");
  const std::vector<double> values = splits.numbers("nodes_splits");
  const Ints yes = splits.integers("nodes_truenodeids");
  const Ints no = splits.integers("nodes_falsenodeids");
  const Ints yes_is_leaf = splits.integers("nodes_trueleafs");
  const Ints no_is_leaf = splits.integers("nodes_falseleafs");
  const Ints missing_is_yes = splits.missing_is_yes();
  int64_t sets = 0;
  for (size_t i = 0; i < splits.size(); ++i) {
    if (!(modes[i] >= 0 && modes[i] < static_cast<int>(Mode::kLeaf))) {
      fail(Fault::kModel, "a node has the unknown mode {}", modes[i]);
    }
    const auto mode = static_cast<Mode>(modes[i]);
    ensemble.nodes[i] = {mode,
                         features[i],
                         values[i],
                         {place_of(yes[i], yes_is_leaf[i] != 0),
                          place_of(no[i], no_is_leaf[i] != 0), missing_is_yes[i] != 0},
                         mode == Mode::kMember ? sets++ : -1};
  }
  if (sets != std::ssize(ensemble.members)) {
    fail(Fault::kModel, "{} nodes test a set, but \"membership_values\" ends {} sets", sets,
         ensemble.members.size());
  }

  const Ints targets = leaves.integers("leaf_targetids");
  const std::vector<double> amounts = leaves.numbers("leaf_weights");
  for (size_t i = 0; i < leaves.size(); ++i) {
    ensemble.add_weight(place_of(i, true), targets[i], amounts[i], options);
  }
  return ensemble.build(options);
}

}  // namespace sprat::ops
