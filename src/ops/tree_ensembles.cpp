// ONNX's three tree-ensemble operators. Each node's trees become a forest as it is read.
#include "forest/builder.h"
#include "forest/matrix.h"
#include "ops/forest.h"
#include "ops/post_transform.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/tree_attributes.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using forest::Aggregate;

// For two classes that share one score s, the first class's is this minus s.
constexpr std::string_view kScoreTotal = "score_total";

// Puts the forest in place of the lists that it was made from.
void keep(Node& node, forest::Forest forest) {
  Attributes kept{{"features", forest.channels.features_needed()}};
  for (const auto& [name, attribute] : node.attributes.entries()) {
    if (name == "post_transform" || name == kScoreTotal || name.starts_with("classlabels_")) {
      kept.set(name, attribute);
    }
  }
  kept.set(kForest, std::make_shared<const forest::Forest>(std::move(forest)));
  node.attributes = std::move(kept);
}

// `function` is 0 for the mean, and then the sum, the least and the greatest.
EnsembleOptions regression(const Attributes& attributes, int64_t function) {
  if (function < 0 || function > 3) {
    fail(Fault::kModel, "attribute \"aggregate_function\" is {}, but must be from 0 to 3",
         function);
  }
  return {.aggregate = static_cast<Aggregate>(std::max<int64_t>(function - 1, 0)),
          .averages = function == 0,
          .outputs = forest::checked_outputs(attributes.get<int64_t>("n_targets", 1), "targets"),
          .base = numbers_of(attributes, "base_values")};
}

void read_regressor(Node& node) {
  const size_t function =
      choice_index(node.attributes, "aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  const auto number = static_cast<int64_t>(function < 2 ? 1 - function : function);
  keep(node, read_numbered_trees(node.attributes, "target", regression(node.attributes, number)));
}

void read_ensemble(Node& node) {
  Attributes& attributes = node.attributes;
  constexpr std::array kTransforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  const auto transform = attributes.get<int64_t>("post_transform", 0);
  if (transform < 0 || transform >= std::ssize(kTransforms)) {
    fail(Fault::kModel, "attribute \"post_transform\" is {}, but must be from 0 to 4", transform);
  }
  attributes.set("post_transform", kTransforms[transform]);
  const auto function = attributes.get<int64_t>("aggregate_function", 1);
  keep(node, read_indexed_trees(attributes, regression(attributes, function)));
}

Tensor labels_of(const Node& node) {
  return listed(node, {"classlabels_strings", "classlabels_int64s"});
}

// The specification does not say what two classes mean when the leaves name only one. Converters
// mean the second class's score: a probability if no weight is negative and nothing is to make it
// one, and otherwise a margin.
void read_classifier(Node& node) {
  Attributes& attributes = node.attributes;
  const int64_t labels = forest::checked_outputs(labels_of(node).count(), "classes");
  EnsembleOptions options{
      .outputs = labels, .base = numbers_of(attributes, "base_values"), .labels = labels};
  const Ints ids = attributes.get<Ints>("class_ids", {});
  if (options.outputs == 2 && !ids.empty() && (ids[0] == 0 || ids[0] == 1) &&
      std::count(ids.begin(), ids.end(), ids[0]) == std::ssize(ids)) {
    const std::vector<double> weights = numbers_of(attributes, "class_weights");
    const PostTransform transform = post_transform_of(attributes);
    const bool is_probability =
        transform == PostTransform::kProbit ||
        (transform == PostTransform::kNone &&
         std::none_of(weights.begin(), weights.end(), [](double weight) { return weight < 0; }));
    attributes.set(kScoreTotal, is_probability ? 1.0F : 0.0F);
    options.outputs = 1;
    options.merges_targets = true;
    if (options.base.size() == 2) options.base = {options.base[ids[0]]};
  }
  keep(node, read_numbered_trees(attributes, "class", options));
}

class Scorer {
 public:
  explicit Scorer(const Node& node)
      : evaluator_(evaluator_of(node)),
        features_(node.attributes.get<int64_t>("features")),
        transform_(post_transform_of(node.attributes)) {
    if (node.attributes.has(kScoreTotal)) total_ = node.attributes.get<float>(kScoreTotal);
  }

  // `best`, unless null, receives the place of each row's largest score. A vector is one row.
  template <class T>
  Tensor scores(const Call& call, Ints* best = nullptr) const {
    const Tensor& x = call.tensor(0);
    const Shape& shape = x.shape();
    if (!NumberTypes::contains(x.dtype())) expect_dtype(x, DType::kFloat32);
    if (shape.empty() || shape.size() > 2 || shape.back() < features_) {
      fail(Fault::kInput, "shape {} is not rows of {} or more features", to_string(shape),
           features_);
    }
    const int64_t rows = shape.size() == 2 ? shape[0] : 1;
    const auto size = static_cast<int64_t>(size_of(x.dtype()));
    const forest::Matrix matrix({x.dtype(), x.data(), shape.back() * size}, size, rows,
                                /*rounds_integers=*/true);
    const int64_t width = total_ ? 2 : evaluator_->head().outputs();
    Tensor y(kDTypeOf<T>, {rows, width}, call.allocator, kResults);
    if (best != nullptr) best->resize(rows);
    const auto finish = [&](int64_t row, std::span<double> margins) {
      for (auto margin = margins.begin(); margin != margins.end(); ++row) {
        const std::span scores(y.data<T>() + row * width, width);
        for (T& score : total_ ? scores.last(1) : scores) score = static_cast<T>(*margin++);
        if (total_) scores[0] = *total_ - scores[1];
        if (best != nullptr) {
          (*best)[row] = std::max_element(scores.begin(), scores.end()) - scores.begin();
        }
        if (transform_ != PostTransform::kNone) apply(transform_, scores);
      }
    };
    evaluator_->run({matrix, call.allocator, call.team, std::cref(finish)});
    return y;
  }

 private:
  std::shared_ptr<const forest::Evaluator> evaluator_;
  int64_t features_;
  PostTransform transform_;
  std::optional<float> total_;
};

Computation regress(const Node& node) {
  return {[scorer = Scorer(node)](const Call& call) { return only(scorer.scores<float>(call)); }};
}

Computation score(const Node& node) {
  return {[scorer = Scorer(node)](const Call& call) {
    return FloatTypes::dispatch(call.tensor(0).dtype(),
                                [&]<class T>(T) { return only(scorer.scores<T>(call)); });
  }};
}

Computation classify(const Node& node) {
  return {[scorer = Scorer(node), labels = labels_of(node)](const Call& call) {
    Ints best;
    Tensor scores = scorer.scores<float>(call, &best);
    return std::vector<Datum>{elements_at(labels, best, {std::ssize(best)}, {}, call.allocator),
                              std::move(scores)};
  }};
}

DType classified_type(const Node& node, size_t output, InputTypes /*inputs*/) {
  return output == 0 ? labels_of(node).dtype() : DType::kFloat32;
}

// Hit rates are only hints.
#define SPRAT_NODE_LISTS                                                                  \
  "base_values base_values_as_tensor nodes_falsenodeids nodes_featureids nodes_hitrates " \
  "nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids "   \
  "nodes_treeids nodes_truenodeids nodes_values nodes_values_as_tensor post_transform "

constexpr std::array kOperators{
    Operator{.domain = kMlDomain,
             .name = "TreeEnsemble",
             .attributes = "aggregate_function leaf_targetids leaf_weights membership_values "
                           "n_targets nodes_falseleafs nodes_falsenodeids nodes_featureids "
                           "nodes_hitrates nodes_missing_value_tracks_true nodes_modes "
                           "nodes_splits nodes_trueleafs nodes_truenodeids post_transform "
                           "tree_roots",
             .prepare = score,
             .on_read = read_ensemble},
    Operator{.domain = kMlDomain,
             .name = "TreeEnsembleClassifier",
             .outputs = {2, 2},
             .attributes = SPRAT_NODE_LISTS "class_ids class_nodeids class_treeids class_weights "
                                            "class_weights_as_tensor classlabels_int64s "
                                            "classlabels_strings",
             .prepare = classify,
             .result_type = classified_type,
             .on_read = read_classifier},
    Operator{.domain = kMlDomain,
             .name = "TreeEnsembleRegressor",
             .attributes = SPRAT_NODE_LISTS "aggregate_function n_targets target_ids "
                                            "target_nodeids target_treeids target_weights "
                                            "target_weights_as_tensor",
             .prepare = regress,
             .result_type = type_is<DType::kFloat32>,
             .on_read = read_regressor},
};

#undef SPRAT_NODE_LISTS

}  // namespace

std::span<const Operator> tree_ensemble_operators() { return kOperators; }

}  // namespace sprat::ops
