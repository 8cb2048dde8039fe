#include "forest/floats.h"
#include "formats/forest/lightgbm.h"

namespace sprat::forest::lightgbm {
namespace {

class TreeReader {
 public:
  TreeReader(const Fields& tree, Builder& builder)
      : builder_(builder),
        values_(tree.list<double>("leaf_value", std::max<int64_t>(tree.integer("num_leaves"), 1))),
        features_(tree.list<int64_t>("split_feature", splits())),
        thresholds_(tree.list<double>("threshold", splits())),
        decisions_(tree.list<int64_t>("decision_type", splits())),
        left_(tree.list<int64_t>("left_child", splits())),
        right_(tree.list<int64_t>("right_child", splits())) {
    if (const int64_t sets = tree.integer("num_cat"); sets > 0) {
      set_starts_ = tree.list<int64_t>("cat_boundaries", checked_add<int64_t>(sets, 1));
      set_words_ = tree.list<int64_t>("cat_threshold", set_starts_.back());
    }
    if (!tree.has("is_linear") || tree.integer("is_linear") == 0) return;
    constants_ = tree.list<double>("leaf_const", splits() + 1);
    term_starts_ = {0};
    for (const int64_t terms : tree.list<int64_t>("num_features", splits() + 1)) {
      term_starts_.push_back(checked_add(term_starts_.back(), terms));
    }
    term_features_ = tree.list<int64_t>("leaf_features", term_starts_.back());
    coefficients_ = tree.list<double>("leaf_coeff", term_starts_.back());
  }

  // The leaves are numbered after the splits.
  int64_t nodes() const { return 2 * splits() + 1; }

  std::optional<Fork> operator()(int64_t node) const {
    if (node >= splits()) {
      add_leaf(node - splits());
      return std::nullopt;
    }
    enum Missing { kNone, kZero, kNotANumber };
    const int64_t missing = decisions_[node] >> 2;
    if (missing < kNone || missing > kNotANumber) {
      fail(Fault::kModel, "a split has the unknown decision_type {}", decisions_[node]);
    }
    Branches branches{child(left_[node]), child(right_[node]), false};
    if ((decisions_[node] & 1) != 0) {
      return builder_.member(builder_.channel(features_[node], Reading::kTruncated),
                             members(thresholds_[node]), branches);
    }
    // LightGBM reads a tiny number as zero, and NaN too where training had none.
    double threshold = thresholds_[node];
    branches.missing_is_yes = missing == kNone ? threshold >= 0 : (decisions_[node] & 2) != 0;
    if (std::abs(threshold) <= kTinyZero)
      threshold = threshold < 0 ? -just_above(kTinyZero) : kTinyZero;
    const Reading reading = missing == kZero ? Reading::kZeroIsMissing : Reading::kNumber;
    return builder_.compare(builder_.channel(features_[node], reading), Comparison::kAtMost,
                            threshold, branches);
  }

 private:
  int64_t splits() const { return std::ssize(values_) - 1; }

  int64_t child(int64_t number) const {
    if (number >= splits() || ~number > splits()) {
      fail(Fault::kModel, "it leads to {} {}, but has {} leaves", number < 0 ? "leaf" : "split",
           std::max(number, ~number), values_.size());
    }
    return number < 0 ? splits() + ~number : number;
  }

  std::vector<double> members(double set) const {
    const bool is_known = set >= 0 && set < static_cast<double>(set_starts_.size());
    const auto ends =
        part_of(set_starts_, is_known ? static_cast<int64_t>(set) : -1, 2, "cat_boundaries");
    const auto words = part_of(set_words_, ends[0], checked_sub(ends[1], ends[0]), "cat_threshold");
    builder_.allowance().spend(words.size(), sizeof(int64_t), "sets of categories");
    std::vector<double> members;
    double first = 0;
    for (const int64_t word : words) {
      for (auto bits = static_cast<uint32_t>(word); bits != 0; bits &= bits - 1) {
        members.push_back(first + std::countr_zero(bits));
      }
      first += 32;
    }
    return members;
  }

  void add_leaf(int64_t leaf) const {
    builder_.add_leaf(leaf).front() = values_[leaf];
    if (constants_.empty()) return;
    const int64_t first = term_starts_[leaf];
    const int64_t count = term_starts_[leaf + 1] - first;
    builder_.make_linear(constants_[leaf], part_of(term_features_, first, count, "leaf_features"),
                         part_of(coefficients_, first, count, "leaf_coeff"));
  }

  Builder& builder_;
  std::vector<double> values_;
  std::vector<int64_t> features_;
  std::vector<double> thresholds_;
  std::vector<int64_t> decisions_;
  std::vector<int64_t> left_;
  std::vector<int64_t> right_;
  std::vector<int64_t> set_starts_;
  std::vector<int64_t> set_words_;
  std::vector<double> constants_;
  std::vector<int64_t> term_starts_;
  std::vector<int64_t> term_features_;
  std::vector<double> coefficients_;
};

}  // namespace

void add_tree(std::string_view& text, int64_t index, Builder& builder, ForestFile& file) {
  const TreeReader reader = in_tree(index, [&] {
    return TreeReader(
        Fields(text,
               " cat_boundaries cat_threshold decision_type internal_count internal_value "
               "internal_weight is_linear leaf_coeff leaf_const leaf_count leaf_features "
               "leaf_value leaf_weight left_child num_cat num_features num_leaves right_child "
               "shrinkage split_feature split_gain threshold ",
               file),
        builder);
  });
  builder.add_tree({.nodes = reader.nodes(), .output = index % builder.forest().head.outputs()},
                   std::cref(reader));
}

}  // namespace sprat::forest::lightgbm
