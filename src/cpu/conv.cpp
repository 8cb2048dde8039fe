#include "cpu/conv.h"

#include "ops/fused.h"
#include "ops/window.h"

namespace sprat::cpu {

kernels::Sweep sweep_of(const Site& site) {
  const Shape input = site.input_shape(0);
  const Shape output = site.output_shape();
  const ops::Window window = ops::window_of(site);
  const auto slide = [&](size_t axis) {
    return kernels::Slide{input[1 + axis],      output[1 + axis],       window.kernel[axis],
                          window.strides[axis], window.dilations[axis], window.pad_begin[axis],
                          window.pad_end[axis]};
  };
  return {slide(0), slide(1), input[3]};
}

std::optional<Step> bind_conv(const Site& site, const Kernels& kernels) {
  const Shape output = site.output_shape();
  const Convolution conv{.sweep = sweep_of(site),
                         .images = output[0],
                         .filters = output[3],
                         .groups = site.attributes().get<int64_t>("group"),
                         .activation = ops::fused_activation(site.node())};
  const bool is_depthwise =
      conv.groups > 1 && conv.groups == conv.sweep.channels && conv.groups == conv.filters;
  const int64_t tile = winograd_tile(conv);
  Step step = is_depthwise ? depthwise_conv(site, kernels, conv)
              : tile > 0   ? winograd_conv(site, kernels, conv, tile)
                           : direct_conv(site, kernels, conv);
  step.held_inputs.set(ops::kWeightsInput);
  return step;
}

}  // namespace sprat::cpu
