// For windows that lie mostly in the padding, as wide dilations and tiny images make them: each tap
// multiplies only the pixels that it really sees.
#include "cpu/conv.h"
#include "cpu/product.h"

namespace sprat::cpu {
namespace {

// The share of one axis's taps that fall inside the input.
double share_inside(const kernels::Slide& slide) {
  double inside = 0;
  for (int64_t tap = 0; tap < slide.kernel; ++tap) {
    const auto outputs_before = [&](int64_t limit) {
      const int64_t distance = std::max<int64_t>(limit - slide.position(0, tap), 0);
      return std::min(slide.output, divide_up(distance, slide.stride));
    };
    inside += static_cast<double>(outputs_before(slide.input) - outputs_before(0));
  }
  return inside / static_cast<double>(slide.kernel) / static_cast<double>(slide.output);
}

class ConvByTaps {
 public:
  ConvByTaps(const Site& site, const Kernels& kernels, const Convolution& conv)
      : kernels_(&kernels),
        conv_(conv),
        depth_(conv.taps() * conv.sweep.channels),
        weights_(pack_weights(site, kernels, {1, depth_, conv.filters, conv.taps()})),
        blocks_(kernels, conv.pixels(), conv.sweep.channels, conv.filters, site.threads()),
        scratch_(checked_mul(blocks_.most_rows(), conv.sweep.channels + blocks_.most_columns())) {}

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    for_each_product(frame.team, blocks_.count(), [&](int64_t task, int thread) {
      const Range pixels = blocks_.rows(task);
      const Range filters = blocks_.columns(task);
      const int64_t offset = pixels.begin * conv_.filters + filters.begin;
      float* output = frame.output<float>() + offset;
      for (int64_t i = 0; i < pixels.size(); ++i) {
        std::fill_n(output + i * conv_.filters, filters.size(), 0.0F);
      }
      for (int64_t tap = 0; tap < conv_.taps(); ++tap) {
        add_tap(frame.input<float>(0), pixels, filters, tap, output,
                scratch_.of(frame.scratch, thread));
      }
      finish(epilogue_of(frame, conv_.activation).at(offset, filters.begin), pixels.size(),
             filters.size(), output);
    });
  }

 private:
  // Calls visit(i, input offset) for each of the pixels whose tap falls inside.
  template <class Visit>
  void for_seen(Range pixels, int64_t tap, const Visit& visit) const {
    const kernels::Sweep& sweep = conv_.sweep;
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const int64_t row = pixel / sweep.x.output;
      const int64_t y = sweep.y.position(row % sweep.y.output, tap / sweep.x.kernel);
      const int64_t x = sweep.x.position(pixel % sweep.x.output, tap % sweep.x.kernel);
      if (!sweep.y.is_inside(y) || !sweep.x.is_inside(x)) continue;
      visit(pixel - pixels.begin,
            row / sweep.y.output * sweep.input_image() + sweep.row_offset(y) + x * sweep.channels);
    }
  }

  void add_tap(const float* input, Range pixels, Range filters, int64_t tap, float* output,
               float* seen) const {
    const int64_t channels = conv_.sweep.channels;
    int64_t count = 0;
    for_seen(pixels, tap, [&](int64_t /*i*/, int64_t at) {
      std::copy_n(input + at, channels, seen + count++ * channels);
    });
    float* products = seen + count * channels;
    kernels_->multiply(
        {.a = seen,
         .a_stride = channels,
         .panels = weights_->group(0) + filters.begin * depth_ + tap * channels * kernels_->panel,
         .c = products,
         .c_stride = filters.size(),
         .rows = count,
         .depth = channels,
         .columns = filters.size(),
         .packed_depth = depth_});
    for_seen(pixels, tap, [&](int64_t i, int64_t /*at*/) {
      add(products, filters.size(), output + i * conv_.filters);
      products += filters.size();
    });
  }

  void add(const float* terms, int64_t count, float* sums) const {
    kernels_->combine(kernels::Arithmetic::kAdd, {sums, 1}, {terms, 1}, count, sums);
  }

  void finish(const kernels::Epilogue& epilogue, int64_t rows, int64_t columns,
              float* output) const {
    for (int64_t at = 0; at < rows * conv_.filters; at += conv_.filters) {
      if (epilogue.bias != nullptr) add(epilogue.bias, columns, output + at);
      if (epilogue.residual != nullptr) add(epilogue.residual + at, columns, output + at);
    }
    kernels_->activate(epilogue.activation, {output, rows, columns, conv_.filters}, output);
  }

  const Kernels* kernels_;
  Convolution conv_;
  int64_t depth_;
  std::shared_ptr<const PackedWeights> weights_;
  Blocks blocks_;
  ThreadScratch scratch_;
};

}  // namespace

bool is_mostly_padding(const Convolution& conv) {
  // With fewer channels, adding up the taps' products costs more than the padding did.
  return conv.groups == 1 && conv.sweep.channels >= 32 &&
         share_inside(conv.sweep.y) * share_inside(conv.sweep.x) <= 0.6;
}

Step conv_by_taps(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const ConvByTaps run(site, kernels, conv);
  return {run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
