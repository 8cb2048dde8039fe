#include "ops/tree_attributes.h"

#include "ops/cast.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Mode = Ensemble::Mode;

constexpr auto kModeNames =
    std::to_array<std::string_view>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT",
                                     "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"});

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
  HashIndex places;
  HashIndex known_trees;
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
