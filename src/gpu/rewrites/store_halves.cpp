// Only what tensor cores read or write becomes float16. Masks, statistics and a detector's decoding
// stay float32, since their numbers need its range.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "gpu/rewrites/rewrites.h"
#include "gpu/steps/elementwise.h"
#include "ops/fused.h"

namespace sprat::gpu {
namespace {

bool has_weights(const Node& node) { return node.is("Linear") || node.is("ConvNhwc"); }

bool is_product(const Node& node) {
  return is_on_device(node) &&
         (has_weights(node) || node.is("MatMul") || node.is("FusedAttention"));
}

// Whether a product multiplies this input, or adds it to its result in the same type.
bool takes_half(const Node& node, size_t input) {
  if (!is_product(node) || node.input(input) == nullptr) return false;
  return has_weights(node) ? input == 0 || input == ops::kResidualInput : input < 3;
}

// How many of the inputs, from the first, the output's elements are copies of.
size_t moved_inputs(const Node& node) {
  if (node.op->flow == Flow::kReshape) return 1;
  if (!is_on_device(node)) return 0;
  if (node.op == &kFormula) return node.attributes.get<std::string>("formula") == kCopyFormula;
  if (node.op->flow == Flow::kMovesAll) return node.inputs.size();
  return node.op->flow == Flow::kMovesFirst || node.is("MaxPoolNhwc") || node.is("Pad");
}

// The values that products read, directly or through copies.
std::unordered_set<const Value*> find_wanted(const Graph& graph) {
  std::unordered_set<const Value*> wanted;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const size_t moved = wanted.contains(node->output()) ? moved_inputs(*node) : 0;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (i < moved || takes_half(*node, i)) wanted.insert(node->inputs[i]);
    }
  }
  return wanted;
}

bool is_half(const Value* value) { return value->dtype == DType::kFloat16; }

}  // namespace

void store_halves(Graph& graph) {
  const std::unordered_set<const Value*> wanted = find_wanted(graph);
  std::unordered_map<const Value*, Value*> conversions;
  const auto convert_input = [&](Node& node, size_t input, DType dtype) {
    Value* value = node.inputs[input];
    Value*& converted = conversions[value];
    if (converted == nullptr) {
      converted =
          add_device_node(graph, kFormula, {value}, {{"formula", std::string(kCopyFormula)}},
                          *value, node.origin, &node);
      converted->dtype = dtype;
    }
    graph.set_input(node, input, converted);
  };

  for (Node& node : graph.nodes()) {
    if (node.op == &kToHost && is_half(node.input(0))) convert_input(node, 0, DType::kFloat32);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (takes_half(node, i) && !is_half(node.inputs[i])) convert_input(node, i, DType::kFloat16);
    }

    Value* output = node.output();
    if (output == nullptr || output->dtype != DType::kFloat32) continue;
    if (node.op == &kToHost || node.op == &kToDevice) continue;
    const size_t moved = moved_inputs(node);
    const bool moves_halves =
        moved > 0 && std::all_of(node.inputs.begin(), node.inputs.begin() + moved, is_half);
    const bool is_wanted = is_on_device(node) && wanted.contains(output);
    if (is_product(node) || moves_halves || is_wanted) output->dtype = DType::kFloat16;
  }
}

}  // namespace sprat::gpu
