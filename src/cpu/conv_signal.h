#pragma once

#include "cpu/conv.h"

namespace sprat::cpu {

// A convolution along one axis by Winograd's method, where that applies and pays.
bool is_long_signal(const Convolution& conv);
Step signal_conv(const Site& site, const Kernels& kernels, const Convolution& conv);

}  // namespace sprat::cpu
