// Shape rules work on concrete sizes, so they are tried at both ends and the middle of the ranges.
// A size counts as known only if it is a constant, and the same one, in each of these trials.
#include "runtime/output_shapes.h"

#include <array>
#include <map>
#include <unordered_set>

#include "passes/specialise.h"
#include "runtime/inputs.h"
#include "runtime/shapes.h"

namespace sprat {
namespace {

constexpr std::array kTrials{Guess{&SizeRange::least, 1, 1}, Guess{&SizeRange::usual, 2, 64},
                             Guess{&SizeRange::most, 3, 256}};

constexpr int kMostObstacles = 16;

// What one trial shows of an output's axis: a constant, an input's axis, or neither.
struct Finding {
  std::optional<int64_t> size;
  std::vector<const AxisSpec*> equals;

  void keep_what_holds_in(const Finding& other) {
    if (size != other.size) size.reset();
    std::erase_if(equals, [&](const AxisSpec* axis) {
      return std::find(other.equals.begin(), other.equals.end(), axis) == other.equals.end();
    });
  }
};

struct Outcome {
  DType dtype;
  std::vector<Finding> axes;
};

// The part of a graph whose sizes may follow from the inputs' sizes alone.
class KnowablePart {
 public:
  explicit KnowablePart(const Graph& graph) : graph_(graph) {
    for (const Port& port : graph.inputs()) {
      if (port.spec.kind == ValueKind::kTensor && port.spec.axes) {
        region_.inputs.push_back(port);
      } else {
        unknown_.insert(port.value);
      }
    }
    for (const Node& node : graph.nodes()) nodes_.push_back(&node);
    drop(nullptr);
  }

  const passes::Region& region() const { return region_; }

  // Leaves out that node, those that work on whole values, and all that follows from them.
  void drop(const Node* obstacle) {
    const auto is_unknown = [&](const Value* value) {
      return value != nullptr && unknown_.contains(value);
    };
    for (const Node* node : std::exchange(nodes_, {})) {
      if (node == obstacle || node->op->prepare != nullptr ||
          std::any_of(node->inputs.begin(), node->inputs.end(), is_unknown)) {
        unknown_.insert(node->outputs.begin(), node->outputs.end());
      } else {
        nodes_.push_back(node);
      }
    }
    region_.nodes = nodes_;
    region_.outputs = graph_.outputs();
    std::erase_if(region_.outputs, [&](const Port& port) { return is_unknown(port.value); });
  }

 private:
  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::unordered_set<const Value*> unknown_;
  passes::Region region_{&graph_, {}, {}, {}};
};

using Outcomes = std::map<std::string, Outcome>;  // By output.

// Empty if the sizes do not fit the model.
Outcomes try_sizes(KnowablePart& part, const std::vector<std::optional<Shape>>& shapes) {
  const passes::Region& region = part.region();
  DimTape tape;
  std::vector<passes::InputFacts> facts;
  std::vector<std::pair<Dim, const AxisSpec*>> varying;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Spec& spec = region.inputs[i].spec;
    facts.push_back({spec.dtype, to_dims(*shapes[i])});
    for (size_t k = 0; k < shapes[i]->size(); ++k) {
      if ((*spec.axes)[k].size) continue;
      varying.emplace_back(facts.back().shape[k] = tape.input((*shapes[i])[k]), &(*spec.axes)[k]);
    }
  }
  std::optional<Graph> settled;
  // Each obstacle costs another pass, so a graph with very many is given up on.
  for (int tries = 0; !settled; ++tries) {
    if (tries == kMostObstacles || region.outputs.empty()) return {};
    try {
      settled = passes::specialise(region, facts);
    } catch (const passes::Obstacle& obstacle) {
      part.drop(region.nodes[obstacle.node]);
    } catch (const Error&) {
      return {};  // The fault may lie in the guess. If not, a run will report it.
    }
  }
  Outcomes outcomes;
  for (const Port& port : settled->outputs()) {
    Outcome& outcome = outcomes[port.spec.name] = {port.value->dtype, {}};
    for (const Dim& dim : port.value->shape) {
      Finding& finding = outcome.axes.emplace_back();
      if (dim.is_constant()) finding.size = dim.example();
      for (const auto& [input, axis] : varying) {
        if (dim.is_always(input)) finding.equals.push_back(axis);
      }
    }
  }
  return outcomes;
}

// `least` trials must have settled the output for its sizes to count.
void fill_in(Spec& spec, std::span<const Outcomes> trials, size_t least) {
  std::vector<Outcome> outcomes;
  for (const Outcomes& trial : trials) {
    if (trial.contains(spec.name)) outcomes.push_back(trial.at(spec.name));
  }
  if (outcomes.empty()) return;
  Outcome common = outcomes.front();
  spec.dtype = common.dtype;
  if (outcomes.size() < least) return;
  for (const Outcome& outcome : outcomes) {
    if (outcome.axes.size() != common.axes.size()) return;
    for (size_t k = 0; k < outcome.axes.size(); ++k)
      common.axes[k].keep_what_holds_in(outcome.axes[k]);
  }
  if (!spec.axes || spec.axes->size() != common.axes.size()) spec.axes.emplace(common.axes.size());
  for (size_t k = 0; k < common.axes.size(); ++k) {
    const Finding& finding = common.axes[k];
    AxisSpec& axis = (*spec.axes)[k];
    if (finding.size) {
      axis = {finding.size, {}};
    } else if (!finding.equals.empty()) {
      const AxisSpec& input = *finding.equals.front();
      axis = {std::nullopt, axis.symbol.empty() ? input.symbol : axis.symbol};
      // Of several axes that were equal in the trials, any may be the one that is broadcast to.
      const auto has_same_range = [&](const AxisSpec* other) {
        return other->range && other->range->least == input.range->least &&
               other->range->most == input.range->most;
      };
      if (std::all_of(finding.equals.begin(), finding.equals.end(), has_same_range)) {
        axis.range = input.range;
      }
    }
  }
}

}  // namespace

std::vector<Spec> infer_outputs(const Graph& graph) {
  KnowablePart part(graph);
  const std::vector<Port>& inputs = part.region().inputs;
  std::vector<Outcomes> trials;
  std::vector<std::optional<Shape>> last;
  for (const Guess& guess : kTrials) {
    const std::vector<std::optional<Shape>> shapes = guess_shapes(inputs, guess);
    if (shapes != std::exchange(last, shapes)) trials.push_back(try_sizes(part, shapes));
  }
  // Where a size varies, one trial cannot tell a constant from a size that a rule has pinned.
  const bool varies = std::any_of(inputs.begin(), inputs.end(),
                                  [](const Port& port) { return !is_fixed(port.spec); });
  std::vector<Spec> specs = specs_of(graph.outputs());
  for (Spec& spec : specs) fill_in(spec, trials, varies ? 2 : 1);
  return specs;
}

}  // namespace sprat
