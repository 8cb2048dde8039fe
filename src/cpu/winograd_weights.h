#pragma once

#include <memory>

#include "cpu/conv.h"

namespace sprat::cpu {

// How Winograd's products cut up the filters. A strip is one call of the product. A band is whole
// strips whose products are turned back into pixels together, while they are close at hand.
struct WinogradStrips {
  explicit WinogradStrips(const Convolution& conv);

  // Of the strip that starts at `filter`.
  int64_t first_channel(int64_t filter) const {
    return is_grouped ? filter / filters * channels : 0;
  }

  bool is_grouped;
  int64_t channels;
  int64_t filters;
  int64_t band_filters;
};

// [band][weight set][strip][panel][channel][column], which is the order in which a task reads them.
// They are several times the weights' own size, so they go when the last plan that uses them does.
std::shared_ptr<const Buffer> winograd_weights(const Site& site, const Kernels& kernels,
                                               const Convolution& conv,
                                               const kernels::WinogradTiles& tiles);

}  // namespace sprat::cpu
