// Gives every value a type and a shape, for one family of input sizes.
#include "passes/specialise.h"

#include <unordered_map>
#include <unordered_set>

#include "core/limits.h"
#include "graph/evaluate.h"
#include "graph/expansion.h"
#include "passes/folding.h"

namespace sprat::passes {
namespace {

void settle(Graph& graph, Node& node, bool has_tuned_steps);

class Expander final : public Expansion {
 public:
  using Expansion::Expansion;

  std::vector<Value*> emit(const Operator& op, std::vector<Value*> inputs, Attributes attributes,
                           size_t outputs) override {
    std::vector<Value*> values(outputs);
    for (Value*& value : values) value = graph_.add_value();
    Node& node =
        graph_.add_node(op, std::move(inputs), values, std::move(attributes), node_.origin, &node_);
    // Folding replaces outputs for their users, so a user is what finds out by what.
    const Node& user =
        graph_.add_node(graph_.operators().builtin("Identity"), values, {}, {}, {}, &node_);
    settle(graph_, node, has_tuned_steps_);
    return user.inputs;
  }
};

void expand(Graph& graph, Node& node, bool has_tuned_steps) {
  Expander expander(graph, node, has_tuned_steps);
  std::vector<Value*> results;
  try {
    results = node.op->expand(expander);
  } catch (const BlamedError&) {
    throw;
  } catch (const Error& error) {
    blame(node, error);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != nullptr) graph.replace(node.outputs[i], results.at(i));
  }
}

// Leaves every user of the node's outputs with typed inputs.
void settle(Graph& graph, Node& node, bool has_tuned_steps) {
  if (node.op->expand != nullptr) return expand(graph, node, has_tuned_steps);
  infer(node);
  if (!has_only_constant_inputs(node) || !fold_constant_node(graph, node, kSmallConstantBytes)) {
    fold_size_node(graph, node);
  }
}

// The unknown inputs from which folding could work out `value`; none if it needs a run. Where
// `is_last_resort`, any nodes may lie between.
std::vector<size_t> inputs_behind(const Graph& graph, const Value* value, bool is_last_resort) {
  const auto could_fold = [&](const Value& next) {
    const bool is_list = next.rank() <= 1 &&
                         product(next.shape).example() <= limits::kListedSizes &&
                         (IndexTypes::contains(next.dtype) || next.dtype == DType::kBool);
    return is_last_resort || (&next == value && next.producer == nullptr) ||
           (is_list && (next.producer == nullptr || next.producer->op->flow != Flow::kOther));
  };
  std::unordered_set<const Value*> seen{value};
  for (std::vector<const Value*> pending{value}; !pending.empty();) {
    const Value& next = *pending.back();
    pending.pop_back();
    if (!could_fold(next)) return {};
    if (next.producer == nullptr) continue;
    for (const Value* input : next.producer->inputs) {
      const bool is_unknown = input != nullptr && !input->constant && !input->sizes;
      if (is_unknown && seen.insert(input).second) pending.push_back(input);
    }
  }
  std::vector<size_t> inputs;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (seen.contains(graph.inputs()[i].value)) inputs.push_back(i);
  }
  return inputs;
}

Graph copy_of(const Region& region, std::span<const InputFacts> inputs) {
  Graph result(region.graph->operators(), region.graph->allocator());
  std::unordered_map<const Value*, Value*> copies{{nullptr, nullptr}};
  const auto copy = [&](const Value* value) {
    const auto [entry, is_new] = copies.try_emplace(value);
    if (is_new) {
      entry->second = value->constant ? result.add_constant(value->constant, value->name)
                                      : result.add_value(value->name);
    }
    return entry->second;
  };
  const auto copy_all = [&](std::vector<Value*> values) {
    for (Value*& value : values) value = copy(value);
    return values;
  };

  for (size_t i = 0; i < inputs.size(); ++i) {
    Value* input = copies[region.inputs[i].value] = result.add_input(region.inputs[i].spec);
    input->set_type(inputs[i].dtype, inputs[i].shape);
    input->sizes = inputs[i].sizes;
    input->constant = inputs[i].constant;
  }
  for (const Node* node : region.nodes) {
    result.add_node(*node->op, copy_all(node->inputs), copy_all(node->outputs), node->attributes,
                    node->origin);
  }
  for (const Port& port : region.outputs) result.add_output(port.spec, copy(port.value));
  return result;
}

}  // namespace

Graph specialise(const Region& region, std::span<const InputFacts> inputs, bool has_tuned_steps) {
  Graph graph = copy_of(region, inputs);
  size_t index = 0;
  // Expansions go in front of their node, so this visits the region's own alone.
  for (Node& node : graph.nodes()) {
    try {
      settle(graph, node, has_tuned_steps);
    } catch (const ElementsNeeded& needed) {
      Obstacle obstacle{index, inputs_behind(graph, needed.value, index == 0)};
      if (index == 0 && obstacle.inputs.empty()) {
        blame(node, Error(Fault::kModel, "a size depends on data in a way that is not supported"));
      }
      throw std::move(obstacle);
    }
    ++index;
  }
  graph.remove_unused();
  return graph;
}

}  // namespace sprat::passes
