#include "cpu/tensor_binders.h"

namespace sprat::cpu {

std::optional<Step> bind_tensor_operator(const Site& site, const Kernels& kernels) {
  const Node& node = site.node();
  if (!site.has_input(0) || site.input_dtype(0) != DType::kFloat32) return std::nullopt;
  if (node.is("Recurrence")) return bind_recurrence(site, kernels);
  if (node.is("Conv")) return bind_channels_first_conv(site, kernels);
  if (node.is("LayerNormalization")) return bind_group_norm(site, kernels);
  if (node.attributes.has("reduced_axes")) return bind_reduction(site, kernels);
  return bind_function(site, kernels);
}

}  // namespace sprat::cpu
