// The sliding window of a convolution or a pooling.
//
// Their shape rules leave it on the node in full, whatever the file left out or left to auto_pad:
// the Ints attributes "kernel_shape", "strides" and "dilations", and the Dims attribute "padding",
// which is ordered as ONNX's "pads" and is never negative.
#pragma once

#include "graph/step.h"

namespace sprat::ops {

// Each member has one entry for each spatial axis.
struct Window {
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pad_begin;
  Shape pad_end;
};

Window window_of(const Site& site);

}  // namespace sprat::ops
