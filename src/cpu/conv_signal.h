#pragma once

#include "cpu/conv.h"

namespace sprat::cpu {

// A convolution along one axis by Winograd's method, if that applies and pays.
std::optional<Step> signal_conv(const Site& site, const Kernels& kernels, const Convolution& conv);

}  // namespace sprat::cpu
