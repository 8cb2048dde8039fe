// A dilated convolution is one without dilation on each of several interleaved sequences. A long
// filter is cut into groups of four taps, and since tiles are four samples apart too, the points
// that one group needs are those of the next tile: they only make each product deeper.
#include <cmath>

#include "cpu/conv.h"
#include "cpu/product.h"
#include "kernels/signals.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::kSignalTile;
using kernels::SignalTiles;

// The last group may have a fifth tap.
struct Form {
  explicit Form(int64_t taps)
      : groups(divide_up(taps - 1, kSignalTile)),
        points(kSignalTile - 1 +
               std::max(taps - (groups - 1) * kSignalTile, groups > 1 ? kSignalTile : 0)) {}

  int64_t groups;
  int64_t points;
};

// As for images: a sample that is not finite, or whose rounding error would swamp another's.
bool has_outlier(const SignalTiles& input, const float* x, Range samples) {
  float least = std::numeric_limits<float>::infinity();
  float most = 0;
  for (int64_t i = std::max<int64_t>(samples.begin, 0); i < std::min(samples.end, input.length);
       ++i) {
    float largest = 0;
    for (const float element : std::span(x + i * input.stride, input.channels)) {
      if (!std::isfinite(element)) return true;
      largest = std::max(largest, std::abs(element));
    }
    least = std::min(least, largest);
    most = std::max(most, largest);
  }
  return most > kernels::kHarmlessInput && most / 128 > least;
}

class SignalConv {
 public:
  SignalConv(const Site& site, const Kernels& kernels, const Convolution& conv)
      : kernels_(&kernels),
        signals_(&signal_kernels(kernels)),
        conv_(conv),
        form_(conv.taps()),
        sequences_(conv.images * conv.sweep.x.dilation),
        direct_(pack_weights(site, kernels,
                             {1, conv.taps() * conv.sweep.channels, conv.filters, conv.taps()})),
        down_(tiles(), kernels::kTileRows, divide_up(tiles(), most_tiles())),
        across_(conv.filters, kernels.panel, column_parts(site.threads())),
        point_floats_(round_up<int64_t>(
            form_.points * (down_.longest() + form_.groups) * conv.sweep.channels, kAlignment)),
        sum_floats_(round_up(form_.points * down_.longest() * across_.longest(), kLineFloats)),
        scratch_(point_floats_ + sum_floats_ + form_.points * slice() * kernels.panel) {
    // Points that would not stay in the cache are made from the taps sooner than they are read.
    if (form_.points * depth() * conv.filters > 4 * cache_floats()) return;
    by_point_ = site.node()
                    .input(ops::kWeightsInput)
                    ->constant->derived(
                        fmt::format("signal points {}", kernels.panel),
                        [&](const Tensor& /*taps*/) { return weigh_all(site.allocator()); });
  }

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  // Neighbouring tasks take the same stretch of each sequence, and so the same part of memory.
  void operator()(const Frame& frame) const {
    const int64_t dilation = conv_.sweep.x.dilation;
    for_each_product(frame.team, sequences_ * down_.parts() * across_.parts(),
                     [&](int64_t task, int thread) {
                       const int64_t block = task / across_.parts();
                       run(frame, block / dilation / down_.parts(), block % dilation,
                           down_[block / dilation % down_.parts()], across_[task % across_.parts()],
                           scratch_.of(frame.scratch, thread));
                     });
  }

 private:
  // In the longest sequence.
  int64_t tiles() const {
    return divide_up(conv_.sweep.x.output, conv_.sweep.x.dilation * kSignalTile);
  }

  int64_t most_tiles() const {
    return std::clamp(cache_floats() / 2 / (form_.points * conv_.sweep.channels),
                      6 * kernels::kTileRows, 8 * kernels::kTileRows);
  }

  // Each part spreads the tiles again, which costs as much as a few columns.
  int64_t column_parts(int threads) const {
    const int64_t blocks = sequences_ * down_.parts();
    const int64_t to_share = blocks < int64_t{3} * threads ? threads : 1;
    return round_up(divide_up<int64_t>(conv_.filters, 128), to_share);
  }

  int64_t depth() const { return form_.groups * conv_.sweep.channels; }

  // Gathering magnifies the rounding errors of the sums, so they go in slices that are short enough
  // to make up for that.
  int64_t slice() const { return conv_.sweep.channels > 128 ? 32 : 64; }

  kernels::SignalWeights taps_of(int64_t column, int64_t group, Range channels,
                                 int64_t point_stride) const {
    const int64_t stride = conv_.sweep.channels * kernels_->panel;
    const int64_t first = group * kSignalTile;
    return {form_.points,
            direct_->group(0) + column * conv_.taps() * conv_.sweep.channels + first * stride +
                channels.begin * kernels_->panel,
            group + 1 == form_.groups ? conv_.taps() - first : kSignalTile,
            stride,
            channels.size(),
            point_stride};
  }

  // Panels of [group][channel] by [filter], for each point.
  PackedWeights weigh_all(const Allocator& allocator) const {
    const int64_t channels = conv_.sweep.channels;
    const int64_t floats = kernels_->packed_floats(depth(), conv_.filters);
    PackedWeights packed{allocator.allocate(form_.points * floats * sizeof(float), "the weights"),
                         floats};
    auto* next = packed.buffer.data<float>();
    for (int64_t column = 0; column < conv_.filters; column += kernels_->panel) {
      for (int64_t group = 0; group < form_.groups; ++group, next += channels * kernels_->panel) {
        signals_->weigh(taps_of(column, group, {0, channels}, floats), next);
      }
    }
    return packed;
  }

  // The points of some tiles, and the sums of some columns for them.
  struct Points {
    const float* x;
    int64_t x_stride;  // From one point to the next.
    int64_t rows;
    Range columns;
    float* sums;
  };

  // Adds a slice of the depth to one point's sums of some of the columns.
  void add_slice(const Points& points, int64_t point, Range slice, Range columns,
                 const float* panels, int64_t packed_depth) const {
    float* sums = points.sums + point * points.rows * points.columns.size() + columns.begin -
                  points.columns.begin;
    kernels_->multiply({.a = points.x + point * points.x_stride + slice.begin,
                        .a_stride = conv_.sweep.channels,
                        .panels = panels,
                        .c = sums,
                        .c_stride = points.columns.size(),
                        .rows = points.rows,
                        .depth = slice.size(),
                        .columns = columns.size(),
                        .epilogue = {.residual = slice.begin > 0 ? sums : nullptr},
                        .packed_depth = packed_depth});
  }

  void multiply_by_points(const Points& points) const {
    for (int64_t point = 0; point < form_.points; ++point) {
      const float* panels = by_point_->group(point) + points.columns.begin * depth();
      for (int64_t k = 0; k < depth(); k += slice()) {
        add_slice(points, point, {k, std::min(k + slice(), depth())}, points.columns,
                  panels + k * kernels_->panel, depth());
      }
    }
  }

  // One slice of one panel at a time, whose points then stay in the first-level cache.
  void multiply_by_taps(const Points& points, float* weights) const {
    const int64_t channels = conv_.sweep.channels;
    const int64_t panel = kernels_->panel;
    const int64_t patch = conv_.taps() * channels;
    const int64_t calls = form_.groups * divide_up(channels, slice()) * form_.points;
    const int64_t floats_per_call = round_up(divide_up(patch * panel, calls), kLineFloats);
    for (int64_t column = points.columns.begin; column < points.columns.end; column += panel) {
      const Range columns{column, std::min(column + panel, points.columns.end)};
      // The next panel's taps come from memory meanwhile.
      Range ahead{columns.end * patch, std::min(column + 2 * panel, conv_.filters) * patch};
      for (int64_t k = 0; k < depth();) {
        const Range part{k % channels, std::min(k % channels + slice(), channels)};
        signals_->weigh(taps_of(column, k / channels, part, slice() * panel), weights);
        for (int64_t point = 0; point < form_.points; ++point) {
          for (const int64_t end = std::min(ahead.begin + floats_per_call, ahead.end);
               ahead.begin < end; ahead.begin += kLineFloats) {
            __builtin_prefetch(direct_->group(0) + ahead.begin, 0, 2);
          }
          add_slice(points, point, {k, k + part.size()}, columns, weights + point * slice() * panel,
                    part.size());
        }
        k += part.size();
      }
    }
  }

  void run(const Frame& frame, int64_t image, int64_t phase, Range tiles, Range columns,
           float* points) const {
    const kernels::Slide& slide = conv_.sweep.x;
    const int64_t channels = conv_.sweep.channels;
    const int64_t outputs = divide_up(slide.output - phase, slide.dilation);
    tiles.end = std::min(tiles.end, divide_up(outputs, kSignalTile));
    if (tiles.size() <= 0) return;
    const int64_t before = divide_up(std::max<int64_t>(slide.pad_begin - phase, 0), slide.dilation);
    const int64_t start = slide.position(phase, before);
    const SignalTiles input{form_.points,
                            {tiles.begin, tiles.end + form_.groups - 1},
                            -before,
                            divide_up(std::max<int64_t>(slide.input - start, 0), slide.dilation),
                            slide.dilation * channels,
                            channels};
    const SignalTiles output{form_.points,  tiles, 0, outputs, slide.dilation * conv_.filters,
                             columns.size()};
    const float* x = frame.input<float>(0) + (image * slide.input + start) * channels;
    const int64_t offset = (image * slide.output + phase) * conv_.filters + columns.begin;
    const kernels::Epilogue epilogue =
        epilogue_of(frame, conv_.activation).at(offset, columns.begin);
    float* y = frame.output<float>() + offset;

    const bool is_harmless = signals_->spread(input, x, points);
    float* sums = points + point_floats_;
    const Points all{points, input.tiles.size() * channels, tiles.size(), columns, sums};
    by_point_ ? multiply_by_points(all) : multiply_by_taps(all, sums + sum_floats_);
    signals_->gather(output, sums, epilogue, y);

    const int64_t reach = (form_.groups - 1) * kSignalTile + form_.points;
    for (int64_t tile = tiles.begin; !is_harmless && tile < tiles.end; ++tile) {
      const int64_t first = tile * kSignalTile;
      const Range samples{first - before, first - before + reach};
      if (!has_outlier(input, x, samples)) continue;
      for (int64_t i = samples.begin; i < samples.end; ++i) {
        float* copy = points + (i - samples.begin) * channels;
        i >= 0 && i < input.length ? std::copy_n(x + i * input.stride, channels, copy)
                                   : std::fill_n(copy, channels, 0);
      }
      const int64_t patch = conv_.taps() * channels;
      kernels_->multiply({points, channels, direct_->group(0) + columns.begin * patch,
                          y + first * output.stride, output.stride,
                          std::min(kSignalTile, outputs - first), patch, columns.size(),
                          epilogue.at(first * output.stride, 0)});
    }
  }

  const Kernels* kernels_;
  const kernels::SignalKernels* signals_;
  Convolution conv_;
  Form form_;
  int64_t sequences_;
  std::shared_ptr<const PackedWeights> direct_;
  std::shared_ptr<const PackedWeights> by_point_;  // Null for large weights.
  Partition down_;
  Partition across_;
  int64_t point_floats_;
  int64_t sum_floats_;
  ThreadScratch scratch_;
};

}  // namespace

bool is_long_signal(const Convolution& conv) {
  const kernels::Slide& slide = conv.sweep.x;
  const bool is_signal =
      conv.sweep.y.kernel == 1 && conv.sweep.y.input == 1 && conv.sweep.y.output == 1;
  // With fewer tiles, reading the larger weights takes longer than multiplying did.
  constexpr int64_t kLeastTiles = 8;
  if (!is_signal || conv.groups != 1 || slide.stride != 1 || slide.kernel < 2 ||
      slide.output / slide.dilation < kLeastTiles * kSignalTile) {
    return false;
  }
  // Spreading or gathering a point costs about as much as multiplying it this many times.
  constexpr double kTransform = 10;
  const Form form(slide.kernel);
  const auto channels = static_cast<double>(conv.sweep.channels);
  const auto filters = static_cast<double>(round_up<int64_t>(conv.filters, 16));
  const double per_point =
      static_cast<double>(form.groups) * channels * filters + kTransform * (channels + filters);
  return channels >= 16 && static_cast<double>(form.points) * per_point <
                               static_cast<double>(kSignalTile * slide.kernel) * channels * filters;
}

Step signal_conv(const Site& site, const Kernels& kernels, const Convolution& conv) {
  const SignalConv run(site, kernels, conv);
  return {run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
