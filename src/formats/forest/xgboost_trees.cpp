#include "formats/forest/xgboost_trees.h"

#include <algorithm>

#include "formats/forest/estimator.h"

namespace sprat::forest {
namespace {

bool has_vector_leaves(const Json& tree) {
  return tree["tree_param"].number<int64_t>("size_leaf_vector", 1) > 1;
}

// Without decoding the list, which most trees have no use for.
bool may_have_sets(const Json& split_types) {
  const std::string_view bytes = split_types.content.bytes;
  const char one = split_types.content.dtype == DType::kUndefined ? '1' : '\1';
  return !split_types.items.empty() || bytes.find(one) != std::string_view::npos;
}

// A Booster predicts with every tree. The scikit-learn wrapper, which leaves its mark on the files
// that it saves, stops at the best iteration.
bool stops_early(const ForestFile& file) {
  const auto note = file.metadata.find(std::string(kEstimatorKey));
  if (note == file.metadata.end()) return file.metadata.contains("scikit_learn");
  return JsonFile::of_text(note->second).root().number<int64_t>("stops_early", 0) != 0;
}

int64_t trees_to_best(const Json& learner, const Json& model, int64_t outputs) {
  const std::vector<Json>& trees = model["trees"].items;
  const Json& attributes = learner.optional("attributes");
  const int64_t best = attributes.number<int64_t>("best_iteration", -1);
  if (best < 0 || best >= std::ssize(trees)) return std::ssize(trees);
  const std::vector<int64_t> starts = model.optional("iteration_indptr").list<int64_t>();
  const int64_t parallel = model["gbtree_model_param"].number<int64_t>("num_parallel_tree", 1);
  const int64_t count = starts.empty() ? checked_mul(checked_mul(best + 1, parallel), outputs)
                                       : part_of(starts, best + 1, 1, "iteration_indptr").front();
  return std::clamp<int64_t>(count, 0, std::ssize(trees));
}

class TreeReader {
 public:
  TreeReader(const Json& tree, int64_t output, double weight, Builder& builder)
      : builder_(builder),
        output_(output),
        weight_(weight),
        left_(tree["left_children"].list<int64_t>()),
        right_(tree["right_children"].list<int64_t>(nodes())),
        features_(tree["split_indices"].list<int64_t>(nodes())),
        conditions_(tree["split_conditions"].list<float>(nodes())),
        missing_is_left_(tree["default_left"].list<int64_t>(nodes())),
        is_vector_(has_vector_leaves(tree)),
        numbers_leaves_(!tree.optional("leaf_weights").is_null()) {
    if (is_vector_)
      vectors_ = tree[numbers_leaves_ ? "leaf_weights" : "base_weights"].list<float>();
    if (!may_have_sets(tree.optional("split_type"))) return;
    is_set_ = tree["split_type"].list<int64_t>(nodes());
    set_nodes_ = tree["categories_nodes"].list<int64_t>();
    set_starts_ = tree["categories_segments"].list<int64_t>(std::ssize(set_nodes_));
    set_sizes_ = tree["categories_sizes"].list<int64_t>(std::ssize(set_nodes_));
    members_ = tree["categories"].list<double>();
  }

  int64_t nodes() const { return std::ssize(left_); }

  std::optional<Fork> operator()(int64_t node) const {
    if (left_[node] == -1) {
      add_leaf(node);
      return std::nullopt;
    }
    const bool missing_is_left = missing_is_left_[node] != 0;
    if (is_set_.empty() || is_set_[node] == 0) {
      return builder_.compare(builder_.channel(features_[node]), Comparison::kBelow,
                              conditions_[node], {left_[node], right_[node], missing_is_left});
    }
    const auto found = std::lower_bound(set_nodes_.begin(), set_nodes_.end(), node);
    if (found == set_nodes_.end() || *found != node) {
      fail(Fault::kModel, "node {} tests categories, but \"categories_nodes\" lacks it", node);
    }
    const size_t set = found - set_nodes_.begin();
    const auto members = part_of(members_, set_starts_[set], set_sizes_[set], "categories");
    return builder_.member(builder_.channel(features_[node], Reading::kTruncatedIfPositive),
                           {members.begin(), members.end()},
                           {right_[node], left_[node], !missing_is_left});
  }

 private:
  void add_leaf(int64_t node) const {
    const std::span<double> values = builder_.add_leaf(node);
    if (!is_vector_) {
      values[values.size() > 1 ? output_ : 0] = conditions_[node] * weight_;
      return;
    }
    const int64_t first = checked_mul(numbers_leaves_ ? right_[node] : node, std::ssize(values));
    const auto vector = part_of(vectors_, first, std::ssize(values), "leaf_weights");
    for (size_t i = 0; i < values.size(); ++i) values[i] = vector[i] * weight_;
  }

  Builder& builder_;
  int64_t output_;
  double weight_;
  std::vector<int64_t> left_;
  std::vector<int64_t> right_;
  std::vector<int64_t> features_;
  std::vector<float> conditions_;
  std::vector<int64_t> missing_is_left_;
  bool is_vector_;
  bool numbers_leaves_;  // Since 3.2, a leaf's right child says which vector it has.
  std::vector<float> vectors_;
  std::vector<int64_t> is_set_;  // Empty if no node is.
  std::vector<int64_t> set_nodes_;
  std::vector<int64_t> set_starts_;
  std::vector<int64_t> set_sizes_;
  std::vector<double> members_;
};

}  // namespace

void read_xgboost_trees(const Json& learner, const Json& model, const Json& drop_weights,
                        ForestFile& file) {
  const std::vector<Json>& trees = model["trees"].items;
  const int64_t count = model["gbtree_model_param"]["num_trees"].number<int64_t>();
  if (count != std::ssize(trees)) {
    fail(Fault::kModel, "it has {} trees, but says that it has {}", trees.size(), count);
  }
  const std::vector<int64_t> outputs = model["tree_info"].list<int64_t>(count);
  std::vector<float> weights = drop_weights.list<float>();
  weights = weights.empty() ? std::vector<float>(count, 1) : counted(weights, "weight_drop", count);

  const int64_t width = file.forest.head.outputs();
  const bool is_wide = std::any_of(trees.begin(), trees.end(), has_vector_leaves);
  Builder builder(file.schema.feature_count, file.forest.head, file.allowance, is_wide ? width : 1);
  builder.forest().channels.rounds = true;
  const int64_t used = stops_early(file) ? trees_to_best(learner, model, width) : count;
  for (int64_t i = 0; i < used; ++i) {
    file.expect_known_fields(
        trees[i],
        " base_weights categories categories_nodes categories_segments categories_sizes "
        "default_left id leaf_child_counts leaf_weights left_children loss_changes parents "
        "right_children split_conditions split_indices split_type sum_hessian tree_param ");
    if (outputs[i] < 0 || outputs[i] >= width) {
      fail(Fault::kModel, "tree {} adds to output {}, but there are {}", i, outputs[i], width);
    }
    const TreeReader reader =
        in_tree(i, [&] { return TreeReader(trees[i], outputs[i], weights[i], builder); });
    builder.add_tree({.nodes = reader.nodes(), .output = is_wide ? 0 : outputs[i]},
                     std::cref(reader));
  }
  file.forest = std::move(builder).finish();
}

}  // namespace sprat::forest
