#include "ops/sliding.h"

#include <algorithm>

#include "ops/attribute_checks.h"
#include "ops/checks.h"

namespace sprat::ops {
namespace {

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

}  // namespace

AutoPad auto_pad_of(const Attributes& attributes) {
  return choice<AutoPad>(attributes, "auto_pad",
                         {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
}

Dims settle_window(Node& node, const Ints& kernel) {
  const Value& x = *node.input(0);
  const size_t axes = kernel.size();
  if (axes == 0 || x.rank() != axes + 2) {
    fail(Fault::kInput, "a window of {} does not fit shape {}", to_string(kernel),
         to_string(x.shape));
  }
  window_list({{"kernel_shape", kernel}}, "kernel_shape", axes, 1);
  const Ints strides = window_list(node.attributes, "strides", axes, 1);
  const Ints dilations = window_list(node.attributes, "dilations", axes, 1);
  const AutoPad auto_pad = auto_pad_of(node.attributes);
  const bool rounds_up = flag(node.attributes, "ceil_mode");
  Dims padding = to_dims(window_list(node.attributes, "pads", 2 * axes, 0));
  Dims shape = x.shape;
  for (size_t i = 0; i < axes; ++i) {
    const Dim& size = x.shape[i + 2];
    const Dim stride = strides[i];
    const Dim extent = Dim(kernel[i] - 1) * dilations[i] + 1;
    Dim& begin = padding[i];
    Dim& end = padding[axes + i];
    Dim& count = shape[i + 2];
    if (auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower) {
      count = floor_div(size + (stride - 1), stride);
      const Dim total = max(count * stride - size + (extent - stride), 0);
      begin = floor_div(total + (auto_pad == AutoPad::kSameLower ? 1 : 0), 2);
      end = total - begin;
      continue;
    }
    if (auto_pad == AutoPad::kValid) begin = end = 0;
    // The constants are summed first, so that a window that keeps the size gives the same Dim.
    count =
        floor_div(size + (begin + end - extent + stride + (rounds_up ? stride - 1 : 0)), stride);
    if (count < 1) {
      fail(Fault::kInput, "shape {} is too small for a window of {}", to_string(x.shape),
           to_string(kernel));
    }
    // Rounding up may not add a window that starts in the padding at the end.
    if (rounds_up) count = min(count, ceil_div(size + begin, stride));
  }
  node.attributes.set("kernel_shape", kernel);
  node.attributes.set("strides", strides);
  node.attributes.set("dilations", dilations);
  node.attributes.set("padding", std::move(padding));
  return shape;
}

Taps::Taps(const Site& site)
    : window_(window_of(site)),
      input_(spatial(site.input_shape(0))),
      output_strides_(dense_strides(spatial(site.output_shape()))),
      images_(site.input_shape(0)[0]),
      count_(element_count(window_.kernel)),
      input_plane_(element_count(input_)),
      output_plane_(element_count(spatial(site.output_shape()))),
      scratch_bytes_(byte_size(DType::kInt64, Shape{site.threads(), kRun, count_})) {}

void Taps::locate(int64_t position, int64_t* offsets) const {
  offsets[0] = 0;
  int64_t known = 1;
  // Each axis turns every tap so far into a row of taps; from the back, so that it fits in place.
  for (size_t axis = 0; axis < input_.size(); ++axis) {
    const int64_t size = input_[axis];
    const int64_t width = window_.kernel[axis];
    const int64_t start =
        position / output_strides_[axis] * window_.strides[axis] - window_.pad_begin[axis];
    position %= output_strides_[axis];
    for (int64_t tap = known; tap-- > 0;) {
      const int64_t outer = offsets[tap];
      for (int64_t k = 0; k < width; ++k) {
        const int64_t index = start + k * window_.dilations[axis];
        int64_t& offset = offsets[tap * width + k];
        if (outer == kBeyond || index >= size + window_.pad_end[axis]) {
          offset = kBeyond;
        } else {
          offset =
              outer == kPadding || index < 0 || index >= size ? kPadding : outer * size + index;
        }
      }
    }
    known *= width;
  }
}

}  // namespace sprat::ops
