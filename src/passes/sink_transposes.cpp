// Moves Transposes toward the outputs, past nodes that work in any layout, until they meet and
// cancel.
#include <algorithm>
#include <map>

#include "ops/rules.h"
#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

const Ints* axes_of(const Value* value) {
  const Node* node = value != nullptr ? made_by(value, "Transpose") : nullptr;
  return node != nullptr ? &node->attributes.get<Ints>("perm") : nullptr;
}

// Whether the form of `value` before a Transpose by `axes` is there for the taking.
bool is_free_to_undo(const Value* value, const Ints& axes) {
  if (value == nullptr || (axes_of(value) != nullptr && *axes_of(value) == axes)) return true;
  const Ints undo = inverse_permutation(axes);
  const auto undoes = [&](const Use& use) {
    return use.node->is("Transpose") && *axes_of(use.node->output()) == undo;
  };
  Dims shape = value->shape;
  shape.insert(shape.begin(), axes.size() - shape.size(), 1);
  // Only the first few users are asked, or a value with thousands would take quadratic time.
  const auto uses = std::span(value->uses).first(std::min<size_t>(value->uses.size(), 16));
  return moves_nothing(shape, undo) || std::any_of(uses.begin(), uses.end(), undoes);
}

// Emits the root again on its inputs as they were before `axes`, and transposes each result.
// Operands from `moved` on, such as a Split's sizes, have no layout.
Value* emit_before(Match& m, const Ints& axes, size_t moved, Attributes attributes,
                   std::vector<Value*> inputs = {}) {
  const Node& node = m.root();
  if (inputs.empty()) inputs = node.inputs;
  const auto free = [&](const Value* input) { return is_free_to_undo(input, axes); };
  if (!std::all_of(inputs.begin(), inputs.begin() + moved, free)) return nullptr;
  for (Value*& input : std::span(inputs).first(moved)) {
    if (input == nullptr || input->rank() == 0) continue;
    input = transpose(m, with_rank(m, input, axes.size()), inverse_permutation(axes));
  }
  const Node& sunk =
      m.emit(*node.op, std::move(inputs), std::move(attributes), node.outputs.size());
  Value* first = nullptr;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    sunk.output(i)->name = node.output(i)->name;
    sunk.output(i)->file_axes =
        node.output(i)->file_axes.empty() ? axes : permuted(axes, node.output(i)->file_axes);
    Value* result = transpose(m, sunk.output(i), axes);
    if (i == 0) {
      first = result;
    } else {
      m.graph().replace(node.output(i), result);
    }
  }
  return first;
}

// Whether a Transpose that has sunk to `value` is likely to meet another within a few nodes.
bool leads_to_transpose(const Value& value) {
  // Quantised files have two more nodes after each.
  constexpr size_t kMostNodes = 24;
  std::vector<const Value*> reached{&value};
  for (size_t next = 0; next < reached.size(); ++next) {
    const std::vector<Use>& uses = reached[next]->uses;
    for (const Use& use : std::span(uses).first(std::min(uses.size(), kMostNodes))) {
      const Node* user = use.node;
      if (user->is("Transpose")) return true;
      const bool passes_on = user->op->flow == Flow::kElementwise || user->is("Concat") ||
                             user->is("Pad") || user->is("Resize") || user->is("Slice");
      if (passes_on && reached.size() < kMostNodes) reached.push_back(user->output());
    }
  }
  return false;
}

// A Resize, a Pad or a Slice works in any layout once it names its axes.
Value* emit_on_named_axes(Match& m) {
  const Node& node = m.root();
  const Ints* axes = axes_of(node.input(0));
  if (axes == nullptr || !leads_to_transpose(*node.output())) return nullptr;
  const size_t rank = axes->size();
  Attributes attributes = node.attributes;
  std::vector<Value*> inputs = node.inputs;
  if (node.is("Resize")) {
    const Ints named = attributes.get<Ints>("axes", ops::listed_axes(nullptr, rank, rank));
    attributes.set("axes", permuted(*axes, ops::normalise_axes(named, rank)));
  } else {
    const size_t count = node.is("Pad") ? rank : node.input(1)->known_integers().size();
    const Ints named = permuted(*axes, ops::listed_axes(node.input(3), rank, count));
    inputs.resize(std::max<size_t>(inputs.size(), 4));
    inputs[3] = m.graph().add_sizes(DType::kInt64, {std::ssize(named)}, to_dims(named));
  }
  return emit_before(m, *axes, 1, std::move(attributes), std::move(inputs));
}

Value* sink(Match& m) {
  const Node& node = m.root();
  if (node.is("Transpose")) {
    if (axes_of(node.input(0)) == nullptr) return nullptr;
    return transpose(m, node.input(0), *axes_of(node.output()));
  }
  if (node.is("Concat") || node.is("Split")) {
    const Ints* axes = axes_of(node.input(0));
    if (axes == nullptr || std::count(node.outputs.begin(), node.outputs.end(), nullptr) > 0) {
      return nullptr;
    }
    Attributes attributes = node.attributes;
    attributes.set("axis", (*axes)[attributes.get<int64_t>("axis")]);
    return emit_before(m, *axes, node.is("Concat") ? node.inputs.size() : 1, std::move(attributes));
  }
  if (node.is("Resize") || node.is("Pad") || node.is("Slice")) return emit_on_named_axes(m);
  if (node.op->flow != Flow::kElementwise) return nullptr;
  // Past a broadcast, the Transpose would have more to move.
  for (const Value* input : node.inputs) {
    if (axes_of(input) != nullptr && always_equal(input->shape, node.output()->shape)) {
      return emit_before(m, *axes_of(input), node.inputs.size(), node.attributes);
    }
  }
  return nullptr;
}

}  // namespace

void sink_transposes(Graph& graph) {
  rewrite(graph, any(), sink);

  std::map<std::pair<const Value*, Ints>, Value*> seen;
  const Pattern x = any();
  rewrite(graph, op("Transpose", x), [&](Match& m) {
    Value* output = m.root().output();
    const auto [entry, is_new] = seen.try_emplace({m[x], *axes_of(output)}, output);
    return is_new ? nullptr : entry->second;
  });
}

}  // namespace sprat::passes
