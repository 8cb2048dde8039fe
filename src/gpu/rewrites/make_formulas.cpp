#include <algorithm>
#include <deque>
#include <unordered_map>

#include "gpu/launch.h"
#include "gpu/rewrites/expressions.h"
#include "gpu/rewrites/rewrites.h"
#include "gpu/steps/elementwise.h"
#include "ops/selection.h"

namespace sprat::gpu {
namespace {

// These bound a kernel's parameters and its time to compile.
constexpr size_t kMostOperands = 12;
constexpr size_t kMostNodes = 32;

bool is_selection(const Node& node) { return node.attributes.has("selection"); }

// Elementwise nodes in running order, of which only the last is used by any other node.
struct Chain {
  std::deque<Node*> nodes;
  size_t operands = 1;  // No fewer than it reads.
};

std::deque<Chain> find_chains(Graph& graph) {
  std::deque<Chain> chains;
  std::unordered_map<const Node*, Chain*> chain_of;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!is_on_device(*node) || is_selection(*node) || !can_be_in_formula(*node)) continue;
    const Value& output = *node->output();
    Chain* chain = output.is_output() ? nullptr : chain_of[output.uses.front().node];
    const auto is_in_chain = [&](const Use& use) { return chain_of[use.node] == chain; };
    if (chain == nullptr || !std::all_of(output.uses.begin(), output.uses.end(), is_in_chain) ||
        chain->nodes.size() == kMostNodes ||
        chain->operands + operand_count(*node) - 1 > kMostOperands) {
      chain = &chains.emplace_front();
    }
    chain->nodes.push_front(&*node);
    chain->operands += operand_count(*node) - 1;
    chain_of[&*node] = chain;
  }
  return chains;
}

// The value that holds the elements of `value`, and where they lie in it.
std::pair<Value*, ops::Selection> read_through_selections(Value* value) {
  std::vector<const Value*> path;
  for (; value->producer && is_on_device(*value->producer) && is_selection(*value->producer);
       value = value->producer->input(0)) {
    path.push_back(value);
  }
  ops::Selection selection{0, dense_strides(value->shape)};
  for (; !path.empty(); path.pop_back()) {
    const Node& node = *path.back()->producer;
    const auto output = std::find(node.outputs.begin(), node.outputs.end(), path.back());
    selection = *ops::select(node, output - node.outputs.begin(), selection);
  }
  return {value, selection};
}

class FormulaWriter {
 public:
  // What the formula calls an element of the value.
  std::string name_of(Value* value) {
    if (value == nullptr) return {};
    const auto [entry, is_new] =
        names_.try_emplace(value, fmt::format("a{}_values[e]", inputs_.size()));
    if (!is_new) return entry->second;
    const auto [source, selection] = read_through_selections(value);
    if (source != value) {
      Dims layout{selection.offset};
      layout.insert(layout.end(), selection.strides.begin(), selection.strides.end());
      layout.insert(layout.end(), value->shape.begin(), value->shape.end());
      attributes_.set(selection_attribute(inputs_.size()), std::move(layout));
      credit(*value->producer);
    }
    inputs_.push_back(source);
    return entry->second;
  }

  void compute(const Node& node) {
    std::vector<std::string> operands;
    for (size_t i = 0; i < operand_count(node); ++i) operands.push_back(name_of(node.inputs[i]));
    const std::string name = fmt::format("t{}", names_.size());
    code_ += fmt::format("const {} {} = {}; ", number_type(node.output()->dtype), name,
                         *expression_of(node, operands));
    names_[node.output()] = name;
    if (divides_integers(node)) attributes_.set("divides_integers", int64_t{1});
    credit(node);
  }

  void replace(Graph& graph, Value* result) {
    attributes_.set("formula", code_ + fmt::format("results[e] = {};", name_of(result)));
    graph.replace(result, add_device_node(graph, kFormula, inputs_, attributes_, *result, origin_,
                                          result->producer));
  }

 private:
  void credit(const Node& node) {
    for (const std::string& name : node.origin) {
      if (std::find(origin_.begin(), origin_.end(), name) == origin_.end()) origin_.push_back(name);
    }
  }

  std::unordered_map<const Value*, std::string> names_;
  std::vector<Value*> inputs_;
  Attributes attributes_;
  std::vector<std::string> origin_;
  std::string code_;
};

}  // namespace

bool can_be_in_formula(const Node& node) {
  if (is_selection(node)) return true;
  const std::vector<std::string> operands(operand_count(node));
  return operands.size() <= kMostOperands && expression_of(node, operands);
}

void make_formulas(Graph& graph) {
  for (const Chain& chain : find_chains(graph)) {
    FormulaWriter writer;
    for (const Node* node : chain.nodes) writer.compute(*node);
    writer.replace(graph, chain.nodes.back()->output());
  }
  graph.remove_unused();

  // From the back, so that a selection of a selection still finds the first one there.
  std::vector<Value*> selected;
  for (const Node& node : graph.nodes()) {
    if (!is_on_device(node) || !is_selection(node)) continue;
    selected.insert(selected.end(), node.outputs.begin(), node.outputs.end());
  }
  for (; !selected.empty(); selected.pop_back()) {
    if (selected.back() != nullptr) FormulaWriter().replace(graph, selected.back());
  }
  graph.remove_unused();
}

}  // namespace sprat::gpu
