#include "forest/builder.h"

#include <algorithm>

#include "forest/floats.h"

namespace sprat::forest {

int64_t checked_outputs(int64_t count, std::string_view what) {
  if (count < 1) fail(Fault::kModel, "it has {} {}", count, what);
  if (count > kMostOutputs) {
    fail(Fault::kLimit, "it has {} {}, but the limit is {}", count, what, kMostOutputs);
  }
  return count;
}

Builder::Builder(int64_t features, Head head, Allowance& allowance, int64_t leaf_width)
    : features_(features), allowance_(allowance) {
  if (features < 0 || features > std::numeric_limits<int32_t>::max()) {
    fail(Fault::kModel, "it has {} features", features);
  }
  forest_.head = std::move(head);
  forest_.leaves.width = leaf_width;
}

int32_t Builder::channel(int64_t feature, Reading reading) {
  if (feature < 0 || feature >= features_) {
    fail(Fault::kModel, "it tests feature {}, but there are {} features", feature, features_);
  }
  const uint32_t entry = channels_.add(feature << 8 | static_cast<int64_t>(reading));
  if (entry == channel_numbers_.size()) {
    channel_numbers_.push_back(forest_.channels.add(static_cast<int32_t>(feature), reading));
  }
  return channel_numbers_[entry];
}

Fork Builder::compare(int32_t channel, Comparison comparison, double value,
                      Branches branches) const {
  // No comparison with NaN holds.
  const bool yes_is_right =
      std::isnan(value) || comparison == Comparison::kAtLeast || comparison == Comparison::kAbove;
  const bool is_strict = comparison == Comparison::kAtMost || comparison == Comparison::kAbove;
  const double threshold = is_strict ? just_above(value) : value;
  return {{.threshold = forest_.channels.rounds ? least_float_from(threshold) : threshold,
           .channel = channel,
           .missing_goes_right = branches.missing_is_yes == yes_is_right},
          yes_is_right ? branches.no : branches.yes,
          yes_is_right ? branches.yes : branches.no};
}

Fork Builder::member(int32_t channel, std::vector<double> members, Branches branches) {
  // For the set, and for the book of its codes.
  allowance_.spend(members.size(), 2 * sizeof(double), "sets of categories");
  std::erase_if(members, [](double member) { return std::isnan(member); });
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  uint64_t hash = channel;
  for (const double member : members)
    hash = std::rotl(hash * 0x9E3779B97F4A7C15, 23) ^ std::bit_cast<uint64_t>(member);
  const uint32_t entry = set_hashes_.add(hash);
  set_tests_.resize(set_hashes_.size() + 1);
  Test& test = set_tests_[entry];
  Sets& sets = forest_.sets;
  const std::span<const double> known = test.set >= 0 ? sets[test.set] : std::span<const double>();
  if (test.set < 0 || test.channel != channel ||
      !std::equal(known.begin(), known.end(), members.begin(), members.end())) {
    test = {.channel = channel, .set = static_cast<int32_t>(sets.size())};
    sets.members.insert(sets.members.end(), members.begin(), members.end());
    sets.starts.push_back(sets.members.size());
  }
  test.missing_goes_right = branches.missing_is_yes;
  return {test, branches.no, branches.yes};
}

std::span<double> Builder::add_values(size_t leaves) {
  PagedVector<double>& values = forest_.leaves.values;
  const size_t count = leaves * forest_.leaves.width;
  if (values.size() + count > kMostLeafValues) {
    fail(Fault::kLimit, "the leaves hold more than the limit of {} numbers", kMostLeafValues);
  }
  allowance_.spend(count, sizeof(double), "leaves");
  count == 1 ? values.push_back(0) : values.resize(values.size() + count);
  return std::span(values).last(count);
}

std::span<double> Builder::add_leaf(int64_t id) {
  forest_.leaf_ids.push_back(static_cast<int32_t>(id));
  return add_values(1);
}

// Among linear leaves, a plain one is a line with no terms.
void Builder::add_plain_lines(size_t leaves) {
  std::vector<Leaves::Line>& lines = forest_.leaves.lines;
  while (lines.size() < leaves) lines.push_back({forest_.leaves.values[lines.size()], 0, 0});
}

void Builder::make_linear(double constant, std::span<const int64_t> features,
                          std::span<const double> coefficients) {
  Leaves& leaves = forest_.leaves;
  allowance_.spend(features.size(), sizeof(Leaves::Term), "linear leaves");
  add_plain_lines(leaf_count() - 1);
  leaves.lines.push_back({constant, static_cast<uint32_t>(leaves.terms.size()),
                          static_cast<uint32_t>(features.size())});
  for (size_t i = 0; i < features.size(); ++i) {
    leaves.terms.push_back({channel(features[i]), coefficients[i]});
  }
}

void Builder::reserve(size_t leaves) {
  forest_.splits.reserve(leaves);
  forest_.leaf_ids.reserve(leaves);
  forest_.leaves.values.reserve(std::min(leaves * forest_.leaves.width, kMostLeafValues));
}

Tree Builder::start_tree(int64_t output) const {
  if (output < 0 || output > forest_.head.outputs() - forest_.leaves.width) {
    fail(Fault::kModel, "it adds to output {}, but there are {} outputs", output,
         forest_.head.outputs());
  }
  return {.first_split = static_cast<uint32_t>(forest_.splits.size()),
          .first_leaf = static_cast<uint32_t>(leaf_count()),
          .output = static_cast<int32_t>(output)};
}

void Builder::add_nodes(const TreeOutline& outline, const Visit& visit, Tree& tree) {
  const auto stamp = static_cast<uint32_t>(forest_.trees.size() + 1);
  if (std::ssize(last_tree_) < outline.nodes) last_tree_.resize(outline.nodes);
  pending_.assign({{outline.root, -1, 0, false}});
  while (!pending_.empty()) {
    const Pending next = pending_.back();
    pending_.pop_back();
    if (next.node < 0 || next.node >= outline.nodes) {
      fail(Fault::kModel, "it leads to node {}, but has {} nodes", next.node, outline.nodes);
    }
    const std::optional<Fork> fork = visit(next.node);
    const auto child = static_cast<int32_t>(fork ? tree.splits++ : ~tree.leaves++);
    if (next.parent >= 0) {
      Split& parent = forest_.splits[next.parent];
      (next.is_right ? parent.right : parent.left) = child;
    }
    tree.depth = std::max(tree.depth, next.depth);
    if (!fork) continue;
    if (std::exchange(last_tree_[next.node], stamp) == stamp) {
      fail(Fault::kModel, "it reaches node {} twice, so it has a cycle or a shared branch",
           next.node);
    }
    pending_.push_back({fork->right, std::ssize(forest_.splits), next.depth + 1, true});
    pending_.push_back({fork->left, std::ssize(forest_.splits), next.depth + 1, false});
    forest_.splits.push_back({fork->test});
  }
}

void Builder::add_tree(const TreeOutline& outline, const Visit& visit) {
  in_tree(forest_.trees.size(), [&] {
    Tree tree = start_tree(outline.output);
    add_nodes(outline, visit, tree);
    forest_.trees.push_back(tree);
  });
}

std::span<double> Builder::add_oblivious_tree(std::span<const Test> tests) {
  Tree tree = start_tree(0);
  const std::span<double> values = add_values(size_t{1} << std::min<size_t>(tests.size(), 31));
  tree.depth = static_cast<int32_t>(tests.size());
  tree.splits = tree.depth;
  tree.leaves = 1U << tree.depth;
  for (const Test& test : tests) forest_.splits.push_back({test});
  forest_.trees.push_back(tree);
  forest_.is_oblivious = true;
  return values;
}

Forest Builder::finish() && {
  if (!forest_.leaves.lines.empty()) add_plain_lines(leaf_count());
  forest_.channels.finish();
  return std::move(forest_);
}

}  // namespace sprat::forest
