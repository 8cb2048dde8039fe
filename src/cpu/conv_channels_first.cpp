// The convolutions that stay channels first: those with three or more spatial axes, and those
// whose weights are data. The weights are the left operand, and the patches are made as panels.
#include "cpu/binders.h"
#include "cpu/work.h"
#include "ops/sliding.h"

namespace sprat::cpu {
namespace {

using ops::Taps;

class ChannelsFirstConv {
 public:
  ChannelsFirstConv(const Site& site, const Kernels& kernels)
      : kernels_(&kernels),
        taps_(site),
        groups_(site.attributes().get<int64_t>("group")),
        filters_(site.input_shape(1)[0] / groups_),
        channels_(site.input_shape(1)[1]),
        depth_(channels_ * taps_.count()),
        panels_(kernels.packed_floats(depth_, Taps::kRun)),
        weights_offset_(round_up(taps_.scratch_bytes(), kAlignment)),
        panels_offset_(
            checked_add(weights_offset_,
                        round_up(byte_size(DType::kFloat32, site.input_shape(1)), kAlignment))) {}

  size_t scratch_bytes(int threads) const {
    return checked_add(panels_offset_, panels_.bytes(threads));
  }

  void operator()(const Frame& frame) const {
    // The depth is ordered by tap first, so that a tap's part of a panel is one strided copy.
    auto* weights = reinterpret_cast<float*>(frame.scratch + weights_offset_);
    frame.team.for_ranges(groups_ * filters_, grain_for(depth_), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin * depth_; i < end * depth_; i += depth_) {
        kernels_->transpose({frame.input<float>(1) + i, channels_, taps_.count(), taps_.count()},
                            weights + i, channels_);
      }
    });
    taps_.for_each_run(frame, [&](const Taps::Run& run) {
      const os::FloatMode mode(os::FloatMode::Denormals::kFlush);
      // Each thread has its own offsets, one after another.
      const int64_t thread =
          (run.offsets - reinterpret_cast<int64_t*>(frame.scratch)) / (Taps::kRun * taps_.count());
      float* panels = panels_.of(frame.scratch + panels_offset_, static_cast<int>(thread));
      for (int64_t group = 0; group < groups_; ++group) {
        convolve(frame, run, group, weights + group * filters_ * depth_, panels);
      }
    });
  }

 private:
  void convolve(const Frame& frame, const Taps::Run& run, int64_t group, const float* weights,
                float* panels) const {
    const int64_t part = run.image * groups_ + group;
    const float* x = frame.input<float>(0) + part * channels_ * taps_.input_plane();
    float* target = panels;
    for (int64_t left = 0; left < run.length; left += kernels_->panel) {
      for (int64_t tap = 0; tap < taps_.count(); ++tap, target += channels_ * kernels_->panel) {
        gather(x, run.offsets + left * taps_.count() + tap,
               std::min(kernels_->panel, run.length - left), target);
      }
    }
    const int64_t plane = taps_.output_plane();
    float* y = frame.output<float>() + part * filters_ * plane + run.first;
    kernels_->multiply(
        {weights, depth_, panels, y, plane, filters_, depth_, run.length, {}, /*is_scratch=*/true});
    const auto* bias = frame.input<float>(2);
    for (int64_t i = 0; bias != nullptr && i < filters_; ++i, y += plane) {
      kernels_->combine(kernels::Arithmetic::kAdd, {y, 1}, {bias + group * filters_ + i, 0},
                        run.length, y);
    }
  }

  // What one tap sees at `width` positions, in each channel. Without a stride it sees neighbouring
  // elements, so these are copied at once and only the others are put right.
  void gather(const float* x, const int64_t* offsets, int64_t width, float* target) const {
    const int64_t plane = taps_.input_plane();
    const int64_t panel = kernels_->panel;
    const int64_t start = offsets[width / 2 * taps_.count()] - width / 2;
    const bool is_copied = start >= 0 && start + width <= plane;
    if (is_copied) {
      kernels_->pack({x + start, channels_, width, plane}, target);
    } else {
      std::fill_n(target, channels_ * panel, 0);
    }
    for (int64_t j = 0; j < width; ++j) {
      const int64_t offset = offsets[j * taps_.count()];
      if (is_copied ? offset == start + j : offset < 0) continue;
      for (int64_t c = 0; c < channels_; ++c) {
        target[c * panel + j] = offset < 0 ? 0 : x[c * plane + offset];
      }
    }
  }

  const Kernels* kernels_;
  Taps taps_;
  int64_t groups_;
  int64_t filters_;  // These two are for one group.
  int64_t channels_;
  int64_t depth_;
  ThreadScratch panels_;
  size_t weights_offset_;
  size_t panels_offset_;
};

}  // namespace

std::optional<Step> bind_channels_first_conv(const Site& site, const Kernels& kernels) {
  if (element_count(site.input_shape(0)) == 0) return std::nullopt;
  const ChannelsFirstConv run(site, kernels);
  return Step{run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
