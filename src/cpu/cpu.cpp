#include "cpu/cpu.h"

#include <algorithm>
#include <array>

#include "cpu/binders.h"
#include "cpu/live_tokens.h"
#include "cpu/quantised.h"
#include "cpu/rows.h"
#include "cpu/tensor_binders.h"

namespace sprat::cpu {
namespace {

struct Tuned {
  std::string_view op;
  Binder* bind;
};

constexpr auto kTuned = std::to_array<Tuned>({
    {"Linear", bind_linear},
    {"MatMul", bind_matmul},
    {"ConvNhwc", bind_conv},
    {"MaxPoolNhwc", bind_pool},
    {"AveragePoolNhwc", bind_pool},
    {"GlobalAveragePoolNhwc", bind_global_pool},
    {"FusedAttention", bind_attention},
    {"LiveTokens", bind_live_tokens},
    {"PackTokens", bind_pack_tokens},
    {"UnpackTokens", bind_pack_tokens},
    {"Softmax", bind_softmax},
    {"LayerNormalization", bind_layer_norm},
    {"Add", bind_arithmetic},
    {"Sub", bind_arithmetic},
    {"Mul", bind_arithmetic},
    {"Div", bind_arithmetic},
    {"Concat", bind_by_rows<concat_rows>},
    {"Resize", bind_by_rows<resize_rows>},
    {"Transpose", bind_transpose},
});

}  // namespace

std::optional<Step> bind(const Site& site) {
  if (std::optional<Step> step = bind_tensor_operator(site, kernels::best())) return step;
  const Node& node = site.node();
  if (std::optional<Step> step = bind_quantised(site, kernels::best())) return step;
  const auto is_float32 = [](const Value* input) {
    return input == nullptr || input->dtype == DType::kFloat32 ||
           (input->producer != nullptr && input->producer->is("LiveTokens"));
  };
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), is_float32)) return std::nullopt;
  for (const Tuned& tuned : kTuned) {
    if (node.is(tuned.op)) return tuned.bind(site, kernels::best());
  }
  return bind_activation(site, kernels::best());
}

std::string instruction_set() { return kernels::best().name; }

}  // namespace sprat::cpu
