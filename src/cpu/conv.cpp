#include "cpu/conv.h"

#include "cpu/work.h"
#include "ops/fused.h"
#include "ops/window.h"

namespace sprat::cpu {
namespace {

Convolution convolution_of(const Site& site) {
  const Shape output = site.output_shape();
  return {.sweep = sweep_of(site),
          .images = output[0],
          .filters = output[3],
          .groups = site.attributes().get<int64_t>("group"),
          .activation = ops::fused_activation(site.node())};
}

enum class Algorithm { kDepthwise, kSignal, kByTaps, kWinograd, kDirect };

Algorithm algorithm_for(const Convolution& conv) {
  if (conv.is_depthwise()) return Algorithm::kDepthwise;
  if (is_long_signal(conv)) return Algorithm::kSignal;
  if (is_mostly_padding(conv)) return Algorithm::kByTaps;
  return winograd_tile(conv) > 0 ? Algorithm::kWinograd : Algorithm::kDirect;
}

}  // namespace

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
  const Convolution conv = convolution_of(site);
  Step step;
  switch (algorithm_for(conv)) {
    case Algorithm::kDepthwise:
      return run_by_rows({depthwise_rows(site, kernels, conv)}, site.threads());
    case Algorithm::kSignal: step = signal_conv(site, kernels, conv); break;
    case Algorithm::kByTaps: step = conv_by_taps(site, kernels, conv); break;
    case Algorithm::kWinograd:
      step = winograd_conv(site, kernels, conv, winograd_tile(conv));
      break;
    case Algorithm::kDirect: step = direct_conv(site, kernels, conv); break;
  }
  step.held_inputs.set(ops::kWeightsInput);
  return step;
}

std::optional<RowLayer> conv_rows(const Site& site, const Kernels& kernels) {
  const Convolution conv = convolution_of(site);
  const Algorithm algorithm = algorithm_for(conv);
  if (algorithm == Algorithm::kDepthwise) return depthwise_rows(site, kernels, conv);
  // Every row reads all the weights, so they must be near at hand and serve several tiles.
  const bool suits = algorithm == Algorithm::kDirect && conv.groups == 1 &&
                     conv.sweep.x.output >= 4 * kernels::kTileRows &&
                     conv.taps() * conv.sweep.channels * conv.filters <= cache_floats();
  return suits ? std::optional(direct_rows(site, kernels, conv)) : std::nullopt;
}

}  // namespace sprat::cpu
