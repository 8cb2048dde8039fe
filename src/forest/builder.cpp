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

Builder::Builder(int64_t features, Head head, int64_t leaf_width) : features_(features) {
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
  std::erase_if(members, [](double member) { return std::isnan(member); });
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  const auto entry =
      sets_.try_emplace({channel, std::move(members)}, static_cast<int32_t>(sets_.size())).first;
  return {{.channel = channel, .set = entry->second, .missing_goes_right = branches.missing_is_yes},
          branches.no,
          branches.yes};
}

std::span<double> Builder::add_leaf(int64_t id) {
  std::vector<double>& values = forest_.leaves.values;
  const auto width = static_cast<size_t>(forest_.leaves.width);
  if (values.size() + width > kMostLeafValues) {
    fail(Fault::kLimit, "the leaves hold more than the limit of {} numbers", kMostLeafValues);
  }
  forest_.leaf_ids.push_back(static_cast<int32_t>(id));
  for (size_t i = 0; i < width; ++i) values.push_back(0);
  return std::span(values).last(width);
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
  try {
    Tree tree = start_tree(outline.output);
    add_nodes(outline, visit, tree);
    forest_.trees.push_back(tree);
  } catch (const Error& error) {
    fail(error.fault(), "tree {}: {}", forest_.trees.size(), error.what());
  }
}

void Builder::add_oblivious_tree(std::span<const Test> tests, std::span<const double> values) {
  std::vector<double>& all = forest_.leaves.values;
  if (tests.size() > 30 || values.size() != size_t{1} * forest_.leaves.width << tests.size() ||
      all.size() + values.size() > kMostLeafValues) {
    fail(Fault::kModel, "tree {}: it has {} levels, but {} leaf values", forest_.trees.size(),
         tests.size(), values.size());
  }
  Tree tree = start_tree(0);
  tree.depth = static_cast<int32_t>(tests.size());
  tree.splits = tree.depth;
  tree.leaves = 1U << tree.depth;
  for (const Test& test : tests) forest_.splits.push_back({test});
  all.insert(all.end(), values.begin(), values.end());
  forest_.trees.push_back(tree);
  forest_.is_oblivious = true;
}

Forest Builder::finish() && {
  forest_.sets.resize(sets_.size());
  while (!sets_.empty()) {
    auto entry = sets_.extract(sets_.begin());
    forest_.sets[entry.mapped()] = std::move(entry.key().second);
  }
  return std::move(forest_);
}

}  // namespace sprat::forest
