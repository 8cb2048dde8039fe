// Carries Dims through the small integer tensors with which exporters compute shapes.
#include <algorithm>
#include <limits>
#include <numeric>

#include "core/limits.h"
#include "core/strided.h"
#include "graph/evaluate.h"
#include "passes/folding.h"

namespace sprat::passes {
namespace {

bool is_small(const Value& value) {
  const auto constant = [](const Dim& dim) { return dim.is_constant(); };
  return std::all_of(value.shape.begin(), value.shape.end(), constant) &&
         product(value.shape) <= limits::kListedSizes;
}

bool could_hold_sizes(const Value* value) {
  return value == nullptr ||
         ((IndexTypes::contains(value->dtype) || value->dtype == DType::kBool) && is_small(*value));
}

bool holds_sizes(const Value* value) {
  return value != nullptr && (value->sizes || value->constant) && could_hold_sizes(value);
}

// Narrow integers wrap round, which Dims do not.
bool fits(const Dim& size, DType dtype) {
  using Limits = std::numeric_limits<int32_t>;
  return dtype != DType::kInt32 || (size >= Limits::min() && size <= Limits::max());
}

void replace_with_sizes(Graph& graph, Value* output, Dims sizes) {
  graph.replace(output, graph.add_sizes(output->dtype, output->shape, std::move(sizes)));
}

bool fold_elementwise(Graph& graph, Node& node) {
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), holds_sizes)) return false;
  Value* output = node.output();
  const Shape shape = pin(output->shape);
  std::vector<Dims> operands(element_count(shape));
  for (const Value* input : node.inputs) {
    const Dims sizes = input->known_integers();
    const StridedLoop<1> loop(shape, {broadcast_strides(pin(input->shape), shape.size())});
    auto element = operands.begin();
    loop.for_each_row([&](const StridedLoop<1>::Offsets& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        (element++)->push_back(sizes[at[0] + i * loop.row().strides[0]]);
      }
    });
  }
  Dims results;
  for (const Dims& element : operands) {
    std::optional<Dim> result;
    try {
      result = node.op->on_sizes(node, element);
    } catch (const Error& error) {
      if (error.fault() != Fault::kLimit) throw;  // Dims refuse to overflow; the run wraps round.
    }
    if (!result || !fits(*result, output->dtype)) return false;
    results.push_back(*result);
  }
  replace_with_sizes(graph, output, std::move(results));
  return true;
}

// An operator that only moves elements needs no code of its own for sizes: its plain
// implementation moves their places in a list.
bool fold_movement(Graph& graph, Node& node) {
  const size_t moved = node.op->flow == Flow::kMovesAll ? node.inputs.size() : 1;
  if (node.input(0)->dtype == DType::kBool) return false;
  Dims list;
  std::vector<std::optional<Tensor>> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value* input = node.inputs[i];
    if (i >= moved) {
      if (input != nullptr && !input->constant) return false;
      if (input != nullptr) inputs[i] = input->constant->tensor();
      continue;
    }
    if (!holds_sizes(input)) return false;
    const Dims sizes = input->known_integers();
    inputs[i] = IndexTypes::dispatch(input->dtype, [&]<class T>(T) {
      std::vector<T> places(sizes.size());
      std::iota(places.begin(), places.end(), static_cast<T>(list.size()));
      return Tensor::of(places, pin(input->shape), graph.allocator());
    });
    list.insert(list.end(), sizes.begin(), sizes.end());
  }
  const std::vector<std::optional<Tensor>> results = evaluate(node, inputs, graph.allocator());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) continue;
    replace_with_sizes(graph, node.outputs[i], permuted(list, results[i]->to_vector<int64_t>()));
  }
  return true;
}

}  // namespace

bool fold_size_node(Graph& graph, Node& node) {
  if (Value* output = node.output(); output != nullptr && output->sizes) {
    replace_with_sizes(graph, output, *output->sizes);
    return true;
  }
  if (!std::all_of(node.outputs.begin(), node.outputs.end(), could_hold_sizes)) return false;
  switch (node.op->flow) {
    case Flow::kElementwise: return node.op->on_sizes != nullptr && fold_elementwise(graph, node);
    case Flow::kMovesFirst:
    case Flow::kMovesAll: return fold_movement(graph, node);
    case Flow::kReshape:
      if (!holds_sizes(node.input(0))) return false;
      replace_with_sizes(graph, node.output(), node.input(0)->known_integers());
      return true;
    case Flow::kOther: break;
  }
  return false;
}

}  // namespace sprat::passes
