#include "cpu/winograd_weights.h"

#include "cpu/product.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

// A whole number of panels on every target.
constexpr int64_t kBand = 64;

// Narrow groups share a strip, with zeros between them, until it has this many filters.
constexpr int64_t kLeastFilters = 16;

// [filter][the strip's channels][tap]
Tensor with_zeros_between_groups(const Tensor& weights, int64_t groups,
                                 const WinogradStrips& strips, const Allocator& allocator) {
  const int64_t filters = weights.shape()[0];
  const int64_t floats = weights.count() / filters;
  if (floats == strips.channels * 9) return weights;
  Tensor wide(DType::kFloat32, {filters, strips.channels * 9}, allocator, "the weights");
  std::fill_n(wide.data<float>(), wide.count(), 0.0F);
  for (int64_t filter = 0; filter < filters; ++filter) {
    const int64_t group = filter % strips.filters / (filters / groups);
    std::copy_n(weights.data<float>() + filter * floats, floats,
                wide.data<float>() + filter * strips.channels * 9 + group * floats);
  }
  return wide;
}

Buffer transform(const Site& site, const Kernels& kernels, const Convolution& conv,
                 const kernels::WinogradTiles& tiles, const Tensor& given) {
  const WinogradStrips strips(conv);
  const Tensor weights = with_zeros_between_groups(given, conv.groups, strips, site.allocator());
  const int64_t channels = strips.channels;
  const int64_t panel_floats = channels * kernels.panel;
  const int64_t per_strip = divide_up(strips.filters, kernels.panel);
  const int64_t per_band = strips.band_filters / strips.filters * per_strip;
  const int64_t panels = conv.filters / strips.filters * per_strip +
                         divide_up(conv.filters % strips.filters, kernels.panel);
  Buffer result = site.allocator().allocate(
      byte_size(DType::kFloat32, Shape{tiles.weight_sets(), panels, panel_floats}), "the weights");
  for_each_panel(site, panels, 2 * 9 * panel_floats, [&](int64_t panel, float* scratch) {
    const int64_t strip = panel / per_strip * strips.filters;
    const int64_t filter = strip + panel % per_strip * kernels.panel;
    const int64_t end = std::min({filter + kernels.panel, strip + strips.filters, conv.filters});
    float* by_tap = scratch + 9 * panel_floats;
    pack_by_tap(kernels, weights.data<float>() + filter * channels * 9, end - filter, channels, 9,
                scratch, by_tap);
    const int64_t band = panel - panel % per_band;
    kernels.winograd_weights(
        tiles, by_tap, panel_floats,
        result.data<float>() + (band * tiles.weight_sets() + panel - band) * panel_floats,
        std::min(per_band, panels - band) * panel_floats);
  });
  return result;
}

}  // namespace

WinogradStrips::WinogradStrips(const Convolution& conv)
    : is_grouped(conv.groups > 1),
      channels(conv.sweep.channels),
      filters(kBand),
      band_filters(kBand) {
  if (!is_grouped) return;
  int64_t merged = std::min(conv.groups, divide_up(kLeastFilters, conv.filters / conv.groups));
  while (conv.groups % merged != 0) --merged;
  channels = conv.sweep.channels / conv.groups * merged;
  filters = conv.filters / conv.groups * merged;
  band_filters = filters * std::max<int64_t>(kBand / filters, 1);
}

std::shared_ptr<const Buffer> winograd_weights(const Site& site, const Kernels& kernels,
                                               const Convolution& conv,
                                               const kernels::WinogradTiles& tiles) {
  struct InUse {
    mutable std::weak_ptr<const Buffer> form;
  };
  const Constant& constant = *site.node().input(ops::kWeightsInput)->constant;
  std::shared_ptr<const Buffer> form;
  const auto make = [&](const Tensor& weights) {
    form = std::make_shared<const Buffer>(transform(site, kernels, conv, tiles, weights));
    return InUse{form};
  };
  const auto in_use = constant.derived(fmt::format("winograd {} {} {} {}", kernels.panel,
                                                   tiles.size, conv.sweep.x.stride, conv.groups),
                                       make);
  form = in_use->form.lock();
  if (!form) in_use->form = make(constant.tensor()).form;
  return form;
}

}  // namespace sprat::cpu
