// Shape rules work on concrete sizes, so they are tried at both ends and the middle of the ranges.
// A size counts as known only if it is a constant, and the same one, in each of these trials.
#include "runtime/output_shapes.h"

#include <array>

#include "passes/specialise.h"
#include "runtime/inputs.h"
#include "runtime/shapes.h"

namespace sprat {
namespace {

constexpr std::array kTrials{Guess{&SizeRange::least, 1, 1}, Guess{&SizeRange::usual, 2, 64},
                             Guess{&SizeRange::most, 3, 256}};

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

// Empty if the sizes do not fit the model, or do not settle its outputs.
std::optional<std::vector<Outcome>> try_sizes(const passes::Region& region,
                                              const std::vector<std::optional<Shape>>& shapes) {
  DimTape tape;
  std::vector<passes::InputFacts> facts;
  std::vector<std::pair<Dim, const AxisSpec*>> varying;
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!shapes[i]) return std::nullopt;
    const Spec& spec = region.inputs[i].spec;
    facts.push_back({spec.dtype, to_dims(*shapes[i])});
    for (size_t k = 0; k < shapes[i]->size(); ++k) {
      if ((*spec.axes)[k].size) continue;
      varying.emplace_back(facts.back().shape[k] = tape.input((*shapes[i])[k]), &(*spec.axes)[k]);
    }
  }
  std::optional<Graph> settled;
  try {
    settled = passes::specialise(region, facts);
  } catch (const passes::Obstacle&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The fault may lie in the guess. If not, a run will report it.
  }
  std::vector<Outcome> outcomes;
  for (const Port& port : settled->outputs()) {
    outcomes.push_back({port.value->dtype, {}});
    for (const Dim& dim : port.value->shape) {
      Finding& finding = outcomes.back().axes.emplace_back();
      if (dim.is_constant()) finding.size = dim.example();
      for (const auto& [input, axis] : varying) {
        if (dim.is_always(input)) finding.equals.push_back(axis);
      }
    }
  }
  return outcomes;
}

void fill_in(Spec& spec, size_t index, std::span<const std::vector<Outcome>> trials) {
  Outcome common = trials.front()[index];
  for (const std::vector<Outcome>& trial : trials) {
    const std::vector<Finding>& axes = trial[index].axes;
    if (axes.size() != common.axes.size()) return;
    for (size_t k = 0; k < axes.size(); ++k) common.axes[k].keep_what_holds_in(axes[k]);
  }
  spec.dtype = common.dtype;
  if (!spec.axes || spec.axes->size() != common.axes.size()) spec.axes.emplace(common.axes.size());
  for (size_t k = 0; k < common.axes.size(); ++k) {
    const Finding& finding = common.axes[k];
    AxisSpec& axis = (*spec.axes)[k];
    if (finding.size) {
      axis = {finding.size, {}};
    } else if (!finding.equals.empty()) {
      const AxisSpec& input = *finding.equals.front();
      axis = {std::nullopt, axis.symbol.empty() ? input.symbol : axis.symbol, input.range};
    }
  }
}

}  // namespace

std::vector<Spec> infer_outputs(const Graph& graph) {
  std::vector<Spec> specs = specs_of(graph.outputs());
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    if (node.op->prepare != nullptr) return specs;
    nodes.push_back(&node);
  }
  const passes::Region region{&graph, nodes, graph.inputs(), graph.outputs()};
  std::vector<std::vector<Outcome>> trials;
  std::vector<std::optional<Shape>> last;
  for (const Guess& guess : kTrials) {
    const std::vector<std::optional<Shape>> shapes = guess_shapes(graph.inputs(), guess);
    if (shapes == std::exchange(last, shapes)) continue;
    if (auto outcomes = try_sizes(region, shapes)) trials.push_back(std::move(*outcomes));
  }
  // One trial cannot tell a constant from a size that a rule has pinned.
  if (trials.size() < 2) return specs;
  for (size_t i = 0; i < specs.size(); ++i) fill_in(specs[i], i, trials);
  return specs;
}

}  // namespace sprat
