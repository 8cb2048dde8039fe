#include "cpu/tensor_binders.h"

#include <array>

namespace sprat::cpu {
namespace {

// An operator may have several, which are asked in turn.
constexpr auto kBinders = std::to_array<std::pair<std::string_view, Binder*>>({
    {"AveragePool", bind_plane_window},
    {"BatchNormalization", bind_batch_norm},
    {"Celu", bind_elu},
    {"Conv", bind_plane_window},
    {"Conv", bind_channels_first_conv},
    {"CumSum", bind_running_sum},
    {"Elu", bind_elu},
    {"LayerNormalization", bind_group_norm},
    {"LogSoftmax", bind_other_softmax},
    {"MaxPool", bind_plane_window},
    {"Recurrence", bind_recurrence},
    {"RmsNorm", bind_rms_norm},
    {"RotatePairs", bind_rotation},
    {"Selu", bind_elu},
    {"Softmax", bind_other_softmax},
});

}  // namespace

std::optional<Step> bind_tensor_operator(const Site& site, const Kernels& kernels) {
  const Node& node = site.node();
  if (node.is("Cast")) return bind_cast(site, kernels);
  if (!site.has_input(0) || site.input_dtype(0) != DType::kFloat32) return std::nullopt;
  for (const auto& [name, bind] : kBinders) {
    if (!node.is(name)) continue;
    if (std::optional<Step> step = bind(site, kernels)) return step;
  }
  if (node.attributes.has("reduced_axes")) return bind_reduction(site, kernels);
  return bind_function(site, kernels);
}

}  // namespace sprat::cpu
