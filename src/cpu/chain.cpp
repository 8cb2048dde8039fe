// Decides which neighbouring nodes run depth first.
#include "cpu/cpu.h"
#include "cpu/rows.h"
#include "cpu/work.h"

namespace sprat::cpu {
namespace {

RowBinder* row_binder(const Node& node) {
  if (node.is("ConvNhwc")) return conv_rows;
  if (node.is("MaxPoolNhwc") || node.is("AveragePoolNhwc")) return pool_rows;
  if (node.is("Concat")) return concat_rows;
  if (node.is("Transpose")) return channels_last_rows;
  if (node.is("Resize")) return resize_rows;
  if (node.is("DequantiseBytes")) return dequantise_rows;
  if (node.is("QuantiseBytes")) return quantise_rows;
  return node.op->flow == Flow::kElementwise ? elementwise_rows : nullptr;
}

// Whether the first node's result serves only the second, and would not stay in the cache.
bool is_worth_linking(const Site& first, const Node& second) {
  // Floats that stand in for bytes cost nothing but their way through it, so fewer are worth it.
  const bool stands_for_bytes = first.node().is("DequantiseBytes") || second.is("QuantiseBytes");
  const int64_t most_unlinked = 2 * cache_floats() / (stands_for_bytes ? 8 : 1);
  const Value* between = first.node().output();
  return row_binder(first.node()) != nullptr && row_binder(second) != nullptr &&
         between->dtype == DType::kFloat32 && between->use_count() == 1 &&
         second.input(0) == between && element_count(first.output_shape()) > most_unlinked;
}

}  // namespace

std::optional<Chain> bind_chain(std::span<const Node* const> nodes,
                                const std::function<Site(const Node&)>& site_of) {
  const Site first = site_of(*nodes[0]);
  if (nodes.size() < 2 || !is_worth_linking(first, *nodes[1])) return std::nullopt;
  const std::optional<RowLayer> head = row_binder(first.node())(first, kernels::best());
  if (!head) return std::nullopt;
  std::vector<RowLayer> layers{*head};
  int64_t ring_floats = 0;
  for (const Node* node : nodes.subspan(1)) {
    if (layers.size() == kMostRowLayers || !is_worth_linking(site_of(*layers.back().node), *node))
      break;
    std::optional<RowLayer> layer = row_binder(*node)(site_of(*node), kernels::best());
    if (!layer || layer->image_input != 0 || layer->reads_whole_images) break;
    // One ring that overflows the cache is still better than a whole tensor that does.
    ring_floats += ring_rows(*layer) * layers.back().row_floats();
    if (layers.size() > 1 && ring_floats > cache_floats() * 3 / 2) break;
    layers.push_back(std::move(*layer));
  }
  if (layers.size() == 1) return std::nullopt;
  Chain chain;
  for (const RowLayer& layer : layers) chain.held_inputs.push_back(layer.held_inputs);
  chain.step = run_by_rows(std::move(layers), first.threads());
  return chain;
}

}  // namespace sprat::cpu
