// The ways to convolve, and the geometry that they share with pooling.
#pragma once

#include "cpu/rows.h"

namespace sprat::cpu {

kernels::Sweep sweep_of(const Site& site);

struct Convolution {
  kernels::Sweep sweep;
  int64_t images;
  int64_t filters;
  int64_t groups;
  Activation activation;

  bool is_depthwise() const { return groups > 1 && groups == sweep.channels && groups == filters; }
  int64_t taps() const { return sweep.y.kernel * sweep.x.kernel; }
  int64_t pixels() const { return images * sweep.output_pixels(); }
};

// Any convolution, as a product of patches and filters.
Step direct_conv(const Site& site, const Kernels& kernels, const Convolution& conv);
RowLayer direct_rows(const Site& site, const Kernels& kernels, const Convolution& conv);

// `dense`, which takes `time` of a direct convolution's, unless a run's input has so many zeros
// that skipping them is faster.
Step or_skipping_zeros(const Site& site, const Kernels& kernels, const Convolution& conv,
                       Step dense, double time);

// Along one axis by Winograd's method, where that applies and pays.
bool is_long_signal(const Convolution& conv);
Step signal_conv(const Site& site, const Kernels& kernels, const Convolution& conv);

// For one group, where it pays.
bool is_mostly_padding(const Convolution& conv);
Step conv_by_taps(const Site& site, const Kernels& kernels, const Convolution& conv);

// For as many groups as channels and filters.
RowLayer depthwise_rows(const Site& site, const Kernels& kernels, const Convolution& conv);

// The side of the output tile that makes Winograd fastest, or 0 if it does not apply or pay.
int64_t winograd_tile(const Convolution& conv);
Step winograd_conv(const Site& site, const Kernels& kernels, const Convolution& conv, int64_t tile);

}  // namespace sprat::cpu
