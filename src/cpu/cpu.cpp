#include "cpu/cpu.h"

#include <algorithm>
#include <array>

#include "cpu/binders.h"
#include "cpu/live_tokens.h"
#include "cpu/quantised.h"
#include "cpu/rows.h"
#include "ops/built_in.h"

namespace sprat::cpu {
namespace {

// The inputs that must be float32.
enum class Floats { kNone, kFirst, kAll };

struct Tuned {
  std::string_view op;
  Floats floats;
  Binder* bind;
};

// In order of name. An operator may have several, which are asked in turn.
constexpr auto kTuned = std::to_array<Tuned>({
    {"Add", Floats::kAll, bind_arithmetic},
    {"AddBytes", Floats::kNone, bind_combine_bytes},
    {"AveragePool", Floats::kFirst, bind_plane_window},
    {"AveragePoolNhwc", Floats::kAll, bind_pool},
    {"BatchNormalization", Floats::kFirst, bind_batch_norm},
    {"BoundedAttention", Floats::kFirst, bind_bounded_attention},
    {"Cast", Floats::kNone, bind_cast},
    {"Celu", Floats::kFirst, bind_elu},
    {"CodedLinear", Floats::kNone, bind_coded_linear},
    {"Concat", Floats::kAll, bind_by_rows<concat_rows>},
    {"Conv", Floats::kFirst, bind_plane_window},
    {"Conv", Floats::kFirst, bind_channels_first_conv},
    {"ConvNhwc", Floats::kAll, bind_conv},
    {"CumSum", Floats::kFirst, bind_running_sum},
    {"DequantiseBytes", Floats::kNone, bind_dequantise_bytes},
    {"DequantizeLinear", Floats::kNone, bind_scales_by_axis},
    {"Div", Floats::kAll, bind_arithmetic},
    {"DynamicQuantizeLinear", Floats::kNone, bind_dynamic_quantise},
    {"Elu", Floats::kFirst, bind_elu},
    {"FusedAttention", Floats::kAll, bind_attention},
    {"GlobalAveragePoolNhwc", Floats::kAll, bind_global_pool},
    {"IntegerConvNhwc", Floats::kNone, bind_integer_product},
    {"IntegerLinear", Floats::kNone, bind_integer_product},
    {"LayerNormalization", Floats::kFirst, bind_group_norm},
    {"LayerNormalization", Floats::kAll, bind_layer_norm},
    {"Linear", Floats::kAll, bind_linear},
    {"LiveTokens", Floats::kAll, bind_live_tokens},
    {"LogSoftmax", Floats::kFirst, bind_softmax},
    {"LookUpBytes", Floats::kNone, bind_look_up_bytes},
    {"MatMul", Floats::kAll, bind_matmul},
    {"MaxPool", Floats::kFirst, bind_plane_window},
    {"MaxPoolNhwc", Floats::kAll, bind_pool},
    {"MeanOfBytes", Floats::kNone, bind_mean_of_bytes},
    {"Mul", Floats::kAll, bind_arithmetic},
    {"MulBytes", Floats::kNone, bind_combine_bytes},
    {"PackTokens", Floats::kAll, bind_pack_tokens},
    {"QuantiseBytes", Floats::kNone, bind_quantise_bytes},
    {"QuantizeLinear", Floats::kNone, bind_scales_by_axis},
    {"Recurrence", Floats::kFirst, bind_recurrence},
    {"Resize", Floats::kAll, bind_by_rows<resize_rows>},
    {"RmsNorm", Floats::kFirst, bind_rms_norm},
    {"RotatePairs", Floats::kFirst, bind_rotation},
    {"Selu", Floats::kFirst, bind_elu},
    {"Softmax", Floats::kAll, bind_softmax},
    {"Sub", Floats::kAll, bind_arithmetic},
    {"Transpose", Floats::kAll, bind_transpose},
    {"UnpackTokens", Floats::kAll, bind_pack_tokens},
});
static_assert(std::ranges::is_sorted(kTuned, {}, &Tuned::op));

bool has_floats(const Node& node, Floats floats) {
  if (floats == Floats::kNone) return true;
  if (node.input(0) == nullptr) return false;
  const auto is_float32 = [](const Value* input) {
    return input == nullptr || input->dtype == DType::kFloat32 ||
           (input->producer != nullptr && input->producer->is("LiveTokens"));
  };
  return floats == Floats::kFirst ? is_float32(node.input(0))
                                  : std::all_of(node.inputs.begin(), node.inputs.end(), is_float32);
}

}  // namespace

std::optional<Step> bind(const Site& site) {
  const Node& node = site.node();
  const Kernels& kernels = kernels::best();
  const auto* tuned = std::partition_point(
      kTuned.begin(), kTuned.end(), [&](const Tuned& entry) { return entry.op < node.op->name; });
  for (; tuned != kTuned.end() && tuned->op == node.op->name; ++tuned) {
    if (!ops::is_built_in(node, tuned->op) || !has_floats(node, tuned->floats)) continue;
    if (std::optional<Step> step = tuned->bind(site, kernels)) return step;
  }
  // These serve whole families of operators.
  if (!has_floats(node, Floats::kFirst)) return std::nullopt;
  if (node.attributes.has("reduced_axes")) return bind_reduction(site, kernels);
  if (std::optional<Step> step = bind_function(site, kernels)) return step;
  return has_floats(node, Floats::kAll) ? bind_activation(site, kernels) : std::nullopt;
}

std::string instruction_set() { return kernels::best().name; }

}  // namespace sprat::cpu
