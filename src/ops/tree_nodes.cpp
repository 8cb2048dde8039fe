#include "ops/tree_nodes.h"

#include <utility>

namespace sprat::ops {
namespace {

using forest::Fork;
using Mode = Ensemble::Mode;
using Node = Ensemble::Node;
using Weight = Ensemble::Weight;

// A graph may have any number of ensembles, so each has only a little to start with.
forest::Allowance allowance_of(const Ensemble& ensemble, const EnsembleOptions& options) {
  constexpr size_t kFloor = size_t{64} << 10;
  size_t numbers = ensemble.roots.size() + options.base.size() + options.labels;
  for (const std::vector<double>& set : ensemble.members) numbers += set.size();
  return forest::Allowance(std::span(ensemble.nodes).size_bytes() +
                               std::span(ensemble.weights).size_bytes() + numbers * sizeof(double),
                           kFloor);
}

// Trees may share nodes, so each visit is counted.
class Follower {
 public:
  Follower(const Ensemble& ensemble, forest::Allowance& allowance)
      : ensemble_(ensemble), allowance_(allowance) {}

  const Node& visit(int64_t index) const {
    allowance_.spend(1, sizeof(Node), "shared nodes");
    return ensemble_.nodes[index];
  }

  template <class Body>
  void for_weights_of(const Node& leaf, const Body& body) const {
    for (int64_t at = leaf.link; at >= 0; at = ensemble_.weights[at].earlier) {
      allowance_.spend(1, sizeof(Weight), "shared nodes");
      body(ensemble_.weights[at]);
    }
  }

  // For each tree, the one target of all its leaves. Empty if some tree has several.
  std::vector<int64_t> sole_targets() const {
    std::vector<int64_t> targets;
    std::vector<size_t> last_tree(ensemble_.nodes.size());
    for (const int64_t root : ensemble_.roots) {
      int64_t& target = targets.emplace_back(-1);
      for (std::vector<int64_t> pending{root}; !pending.empty();) {
        const Node& node = visit(pending.back());
        const bool is_new =
            std::exchange(last_tree[pending.back()], targets.size()) != targets.size();
        pending.pop_back();
        if (!is_new) continue;
        if (node.mode != Mode::kLeaf) {
          pending.insert(pending.end(), {node.branches.yes, node.branches.no});
          continue;
        }
        bool has_several = false;
        for_weights_of(node, [&](const Weight& weight) {
          has_several |= target >= 0 && target != weight.target;
          target = weight.target;
        });
        if (has_several) return {};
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
        node.mode == Mode::kMember ? ensemble_.members[node.link] : std::vector{node.value};
    // NaN is unequal to everything, as in ONNX Runtime.
    if (node.mode == Mode::kUnequal) branches = {branches.no, branches.yes, false};
    while (node.mode == Mode::kEqual && set.size() <= ensemble_.nodes.size()) {
      const Node& next = visit(branches.no);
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

 private:
  const Ensemble& ensemble_;
  forest::Allowance& allowance_;
};

}  // namespace

void Ensemble::add_weight(int64_t leaf, int64_t target, double value,
                          const EnsembleOptions& options) {
  if (options.merges_targets) target = 0;
  if (target < 0 || target >= options.outputs) {
    fail(Fault::kModel, "a leaf adds to target {}, but there are {}", target, options.outputs);
  }
  weights.push_back({target, value, std::exchange(nodes[leaf].link, std::ssize(weights))});
}

forest::Forest Ensemble::build(const EnsembleOptions& options) const {
  forest::Allowance allowance = allowance_of(*this, options);
  allowance.spend(options.outputs, 2 * sizeof(double), "targets");
  forest::Head head = forest::Head::of(options.outputs, DType::kFloat64);
  if (!options.base.empty()) head.base = options.base;
  if (head.outputs() != options.outputs) {
    fail(Fault::kModel, "it has {} base values for {} targets", head.outputs(), options.outputs);
  }
  if (options.averages) head.divisors.assign(options.outputs, std::max<double>(roots.size(), 1));
  const Follower follower(*this, allowance);
  const std::vector<int64_t> targets = follower.sole_targets();
  forest::Builder builder(std::numeric_limits<int32_t>::max(), std::move(head), allowance,
                          targets.empty() ? options.outputs : 1);
  forest::Leaves& leaves = builder.forest().leaves;
  leaves.aggregate = options.aggregate;
  const forest::Builder::Visit visit = [&](int64_t index) -> std::optional<Fork> {
    const Node& node = follower.visit(index);
    if (node.mode != Mode::kLeaf) return follower.fork_of(node, builder);
    const std::span<double> values = builder.add_leaf(index);
    std::fill(values.begin(), values.end(), leaves.empty_sum());
    follower.for_weights_of(node, [&](const Weight& weight) {
      double& value = values[targets.empty() ? weight.target : 0];
      value = leaves.combined(value, weight.value);
    });
    return std::nullopt;
  };
  for (size_t i = 0; i < roots.size(); ++i) {
    builder.add_tree({std::ssize(nodes), roots[i], targets.empty() ? 0 : targets[i]}, visit);
  }
  return std::move(builder).finish();
}

}  // namespace sprat::ops
