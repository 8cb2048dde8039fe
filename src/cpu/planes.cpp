// Pooling and depthwise convolution with the channels first.
#include "kernels/planes.h"

#include "cpu/binders.h"
#include "cpu/work.h"
#include "ops/rules.h"
#include "ops/window.h"

namespace sprat::cpu {
namespace {

using kernels::Slide;

// How far the windows reach, from the start of the padding.
int64_t reach_of(const Slide& slide) {
  return std::max(slide.position(slide.output - 1, slide.kernel - 1) + 1, slide.input) +
         slide.pad_begin;
}

double plane_multiplies(const Slide& down, const Slide& across) {
  return static_cast<double>(down.kernel * across.kernel) *
         static_cast<double>(down.output * across.output);
}

std::vector<float> factors_of(const Slide& slide, bool counts_padding) {
  std::vector<float> factors;
  for (int64_t i = 0; i < slide.output; ++i) {
    const Range taps = counts_padding
                           ? slide.taps_within(i, -slide.pad_begin, slide.input + slide.pad_end)
                           : slide.taps_inside(i);
    factors.push_back(1 / static_cast<float>(taps.size()));
  }
  return factors;
}

// Each plane is copied into its padding. With a stride of 2, a row's even columns go before its odd
// ones.
class PlaneWindows {
 public:
  PlaneWindows(const Site& site, const Kernels& kernels, const Slide& down, const Slide& across)
      : kernels_(&plane_kernels(kernels)),
        down_(down),
        across_(across),
        channels_(site.output_shape()[1]),
        planes_(site.output_shape()[0] * channels_),
        part_(divide_up(reach_of(across), across.stride)),
        floats_(place(reach_of(down), 0) + kernels::kPlaneSlack),
        scratch_(floats_),
        parts_(planes_, grain_for(floats_), tasks_for(site.threads())),
        seeks_largest_(site.node().is("MaxPool")) {
    for (int64_t tap = 0; tap < down.kernel * across.kernel; ++tap) {
      taps_.push_back(
          place(tap / across.kernel * down.dilation, tap % across.kernel * across.dilation));
    }
    if (!site.node().is("AveragePool")) return;
    ones_.assign(taps_.size(), 1);
    row_factors_ = factors_of(down, ops::flag(site.attributes(), "count_include_pad"));
    column_factors_ = factors_of(across, ops::flag(site.attributes(), "count_include_pad"));
  }

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    frame.team.for_each(parts_.parts(), [&](int64_t task, int thread) {
      float* padded = scratch_.of(frame.scratch, thread);
      std::fill_n(padded, floats_, seeks_largest_ ? -std::numeric_limits<float>::infinity() : 0);
      for (int64_t plane = parts_[task].begin; plane < parts_[task].end; ++plane) {
        copy(frame.input<float>(0) + plane * down_.input * across_.input, padded);
        kernels_->slide(window_on(frame, padded, plane % channels_),
                        frame.output<float>() + plane * down_.output * across_.output);
      }
    });
  }

 private:
  int64_t tasks_for(int threads) const {
    const double work = static_cast<double>(planes_) * plane_multiplies(down_, across_);
    return std::max(int64_t{4} * threads, task_count(work, threads));
  }

  int64_t place(int64_t row, int64_t column) const {
    return (row * across_.stride + column % across_.stride) * part_ + column / across_.stride;
  }

  void copy(const float* x, float* padded) const {
    float* first = padded + place(down_.pad_begin, across_.pad_begin);
    float* second = padded + place(down_.pad_begin, across_.pad_begin + 1);
    const int64_t width = across_.input;
    for (int64_t row = 0, at = 0; row < down_.input;
         ++row, x += width, at += across_.stride * part_) {
      if (across_.stride == 1) {
        std::copy_n(x, width, first + at);
      } else {
        kernels_->deal(x, width, first + at, second + at);
      }
    }
  }

  kernels::PlaneWindow window_on(const Frame& frame, const float* padded, int64_t channel) const {
    kernels::PlaneWindow window{padded, place(down_.stride, 0), taps_, down_.output,
                                across_.output};
    if (const auto* weights = frame.input<float>(1)) {
      window.weights = weights + channel * taps_.size();
      if (const auto* bias = frame.input<float>(2)) window.bias = bias[channel];
    } else if (!seeks_largest_) {
      window.weights = ones_.data();
      window.row_factors = row_factors_.data();
      window.column_factors = column_factors_.data();
    }
    return window;
  }

  const kernels::PlaneKernels* kernels_;
  Slide down_;
  Slide across_;
  int64_t channels_;
  int64_t planes_;
  int64_t part_;  // Floats in a row, or in each half of one.
  int64_t floats_;
  ThreadScratch scratch_;
  Partition parts_;
  bool seeks_largest_;
  std::vector<int64_t> taps_;
  std::vector<float> ones_;
  std::vector<float> row_factors_;
  std::vector<float> column_factors_;
};

}  // namespace

std::optional<Step> bind_plane_window(const Site& site, const Kernels& kernels) {
  const Shape input = site.input_shape(0);
  const Shape output = site.output_shape();
  if (input.size() != 4 || element_count(input) == 0 || site.has_output(1) ||
      output[1] != input[1] || (site.node().is("Conv") && site.input_shape(1)[1] != 1)) {
    return std::nullopt;
  }
  const ops::Window window = ops::window_of(site);
  const auto slide = [&](size_t i) {
    return Slide{input[2 + i],        output[2 + i],       window.kernel[i], window.strides[i],
                 window.dilations[i], window.pad_begin[i], window.pad_end[i]};
  };
  const auto is_mostly_padding = [](const Slide& axis) { return reach_of(axis) > 3 * axis.input; };
  constexpr double kMostMultiplies = 0x1p30;  // Nothing can stop a run within a plane.
  if (window.strides[1] > 2 || is_mostly_padding(slide(0)) || is_mostly_padding(slide(1)) ||
      plane_multiplies(slide(0), slide(1)) > kMostMultiplies) {
    return std::nullopt;
  }
  const PlaneWindows run(site, kernels, slide(0), slide(1));
  return Step{run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
