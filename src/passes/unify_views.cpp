// Turns every node that leaves the elements in their order into one View, or into nothing.
#include <algorithm>
#include <numeric>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

bool keeps_elements(const Node& node) {
  if (node.op->flow == Flow::kReshape) return true;
  const Value* input = node.input(0);
  if (node.is("Transpose")) return moves_nothing(input->shape, node.attributes.get<Ints>("perm"));
  if (node.is("Expand")) return product(input->shape).is_always(product(node.output()->shape));
  if (node.is("Slice")) {
    const Ints& steps = node.attributes.get<Ints>("index_steps");
    return always_equal(input->shape, node.output()->shape) &&
           std::all_of(steps.begin(), steps.end(), [](int64_t step) { return step == 1; });
  }
  if (node.is("Pad")) {
    const Dims& padding = node.attributes.get<Dims>("padding");
    return always_equal(padding, Dims(padding.size(), 0));
  }
  if (node.is("Cast")) return input->dtype == node.output()->dtype;
  return node.is("Concat") && node.inputs.size() == 1;
}

// PyTorch turns a batch of matrices by folding its leading axes into one, and unfolding them again.
// Strides cannot follow that, but they can a single Transpose.
void unfold_transposes(Graph& graph) {
  const Pattern x = any([](const Value& value) { return value.rank() > 3; });
  const Pattern folded = op("View", x);
  const Pattern turned = op("Transpose", folded);
  rewrite(graph, op("View", turned), [&](Match& m) -> Value* {
    if (m.node(turned).attributes.get<Ints>("perm") != Ints{0, 2, 1}) return nullptr;
    const Dims& shape = m[x]->shape;
    const Dims& matrices = m[folded]->shape;
    if (!always_equal({shape.end() - 2, shape.end()}, {matrices[1], matrices[2]})) return nullptr;
    Ints axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.back(), axes.rbegin()[1]);
    return view(m, transpose(m, m[x], axes), m.root().output()->shape);
  });
}

}  // namespace

void unify_views(Graph& graph) {
  rewrite(graph, any(), [](Match& m) {
    const Node& node = m.root();
    return keeps_elements(node) ? view(m, node.input(0), node.output()->shape) : nullptr;
  });
  unfold_transposes(graph);
}

}  // namespace sprat::passes
