// Makes one product of the projections of one tensor into attention's queries, keys and values.
// They are told by each being reshaped into heads next, so no activation is kept from fusing.
#include <algorithm>

#include "passes/builders.h"
#include "passes/passes.h"

namespace sprat::passes {
namespace {

struct Projection {
  Node* product;
  const Value* bias;  // Null if there is none.
  Value* result;

  const Constant& weights() const { return *product->input(1)->constant; }
  int64_t width() const { return weights().shape()[1]; }
};

std::optional<Projection> as_projection(Node& node) {
  if (!node.is("MatMul")) return std::nullopt;
  const Value& weights = *node.input(1);
  // A weight that is used twice would be held twice.
  if (!is_weight(weights) || weights.rank() != 2 || weights.use_count() != 1) return std::nullopt;
  Projection projection{&node, nullptr, node.output()};
  if (const Value& sum = *node.output(); sum.uses.size() == 1 && sum.uses[0].node->is("Add")) {
    const Node& add = *sum.uses[0].node;
    projection.bias = add.input(add.input(0) == &sum ? 1 : 0);
    projection.result = add.output();
    if (sum.is_output() || !is_weight(*projection.bias) ||
        projection.bias->constant->shape() != Shape{projection.width()}) {
      return std::nullopt;
    }
  }
  const std::vector<Use>& uses = projection.result->uses;
  const auto splits_heads = [](const Use& use) {
    return use.node->is("Reshape") || use.node->is("Shape");
  };
  if (uses.empty() || !std::all_of(uses.begin(), uses.end(), splits_heads)) return std::nullopt;
  return projection;
}

// `first` is the earliest of the projections' nodes.
void merge(Graph& graph, Node& first, const std::vector<Projection>& projections) {
  const int64_t depth = projections[0].weights().shape()[0];
  Ints widths;
  std::vector<double> bias;
  Match match(graph, first);
  for (const Projection& projection : projections) {
    widths.push_back(projection.width());
    const std::vector<double> terms = projection.bias != nullptr
                                          ? projection.bias->constant->tensor().to_vector<double>()
                                          : std::vector<double>(projection.width());
    bias.insert(bias.end(), terms.begin(), terms.end());
    match.absorb(*projection.result->producer);
    match.absorb(*projection.product);
  }
  const int64_t width = std::ssize(bias);
  const Tensor weights(DType::kFloat32, {depth, width}, graph.allocator(), "the weights");
  float* column = weights.data<float>();
  for (const Projection& projection : projections) {
    const Tensor part = projection.weights().tensor();
    for (int64_t row = 0; row < depth; ++row) {
      std::copy_n(part.data<float>() + row * projection.width(), projection.width(),
                  column + row * width);
    }
    column += projection.width();
  }

  Value* product = match.emit("MatMul", {first.input(0), graph.add_constant(weights)});
  Value* sum = match.emit("Add", {product, float_constant(graph, bias, {width})});
  Value* sizes = graph.add_constant(Tensor::of(widths, {std::ssize(widths)}, graph.allocator()));
  const Node& split = match.emit(graph.operators().builtin("Split"), {sum, sizes},
                                 {{"axis", int64_t{-1}}}, projections.size());
  for (size_t i = 0; i < projections.size(); ++i) {
    graph.replace(projections[i].result, split.output(i));
    graph.remove_if_unused(*projections[i].result->producer);
  }
}

}  // namespace

void merge_projections(Graph& graph) {
  std::map<std::pair<const Value*, int64_t>, size_t> group_of;
  std::vector<std::vector<Projection>> groups;
  for (Node& node : graph.nodes()) {
    const std::optional<Projection> projection = as_projection(node);
    if (!projection) continue;
    const auto [entry, is_new] =
        group_of.try_emplace({node.input(0), projection->weights().shape()[0]}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(*projection);
  }
  for (const std::vector<Projection>& group : groups) {
    if (group.size() > 1) merge(graph, *group[0].product, group);
  }
}

}  // namespace sprat::passes
