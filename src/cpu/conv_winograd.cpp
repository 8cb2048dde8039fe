// 3x3 convolution with fewer multiplies. A task takes a block of tiles through all three stages,
// so that what lies between them stays in its core's cache.
#include "cpu/conv.h"
#include "cpu/product.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::WinogradTiles;

// Filters whose products are turned back into pixels together: a whole number of panels on every
// target, and few enough to keep those products close at hand.
constexpr int64_t kBand = 64;

constexpr int64_t kMostTiles = 11 * kernels::kTileRows;

// Points are a cache line further apart than they need be, or a power of two would send them all
// to the same cache set.
int64_t point_stride(int64_t floats) { return round_up<int64_t>(floats, 32) + 16; }

// [band][point][panel][channel][column], which is the order in which a task reads them.
Buffer transform_weights(const Kernels& kernels, const Tensor& weights, int64_t tile,
                         const Allocator& allocator) {
  const int64_t filters = weights.shape()[0];
  const int64_t channels = weights.shape()[1];
  const int64_t points = (tile + 2) * (tile + 2);
  const int64_t panel_floats = channels * kernels.panel;
  Buffer result = allocator.allocate(
      byte_size(DType::kFloat32, Shape{points, kernels.packed_floats(channels, filters)}),
      "the weights");
  const Buffer staging = allocator.allocate(2 * 9 * panel_floats * sizeof(float), "the weights");
  float* by_channel = staging.data<float>();
  float* by_tap = by_channel + 9 * panel_floats;
  for (int64_t filter = 0; filter < filters; filter += kernels.panel) {
    kernels.pack({weights.data<float>() + filter * channels * 9, channels * 9,
                  std::min(kernels.panel, filters - filter), 1, channels * 9},
                 by_channel);
    for (int64_t tap = 0; tap < 9; ++tap) {
      kernels.pack({by_channel + tap * kernels.panel, channels, kernels.panel, 9 * kernels.panel},
                   by_tap + tap * panel_floats);
    }
    const int64_t band = filter - filter % kBand;
    kernels.winograd_weights(tile, by_tap, panel_floats,
                             result.data<float>() + (band * points + filter - band) * channels,
                             kernels.packed_floats(channels, std::min(kBand, filters - band)));
  }
  return result;
}

// These are several times the weights' own size, so they go when the last plan that uses them does.
std::shared_ptr<const Buffer> shared_weights(const Site& site, const Kernels& kernels,
                                             int64_t tile) {
  struct InUse {
    mutable std::weak_ptr<const Buffer> form;
  };
  const Constant& constant = *site.node().input(ops::kWeightsInput)->constant;
  std::shared_ptr<const Buffer> form;
  const auto transform = [&](const Tensor& weights) {
    form =
        std::make_shared<const Buffer>(transform_weights(kernels, weights, tile, site.allocator()));
    return InUse{form};
  };
  const auto in_use =
      constant.derived(fmt::format("winograd {} {}", kernels.panel, tile), transform);
  form = in_use->form.lock();
  if (!form) in_use->form = transform(constant.tensor()).form;
  return form;
}

class WinogradConv {
 public:
  WinogradConv(const Site& site, const Kernels& kernels, const Convolution& conv, int64_t tile)
      : kernels_(&kernels),
        conv_(conv),
        all_{conv.sweep, tile, {}},
        weights_(shared_weights(site, kernels, tile)),
        direct_weights_(pack_weights(site, kernels, {1, 9 * conv.sweep.channels, conv.filters, 9})),
        tiles_(block_tiles(site.threads())),
        filters_(conv.filters, kBand, divide_up<int64_t>(site.threads(), tiles_.parts())),
        input_stride_(point_stride(tiles_.longest() * conv.sweep.channels)),
        product_stride_(point_stride(tiles_.longest() * kBand)),
        scratch_(all_.points() * (input_stride_ + product_stride_)) {}

  size_t scratch_bytes(int threads) const { return scratch_.bytes(threads); }

  void operator()(const Frame& frame) const {
    for_each_product(frame.team, tiles_.parts() * filters_.parts(), [&](int64_t task, int thread) {
      convolve(frame, {all_.sweep, all_.size, tiles_[task % tiles_.parts()]},
               filters_[task / tiles_.parts()], scratch_.of(frame.scratch, thread));
    });
  }

 private:
  // Each block reads all the weights. With few channels those are small, and it matters more that
  // the block's own points stay in the cache.
  Partition block_tiles(int threads) const {
    const int64_t count = conv_.images * all_.per_image();
    const int64_t wanted = std::clamp(conv_.sweep.channels / 4, 5 * kernels::kTileRows, kMostTiles);
    int64_t parts = divide_up(count, wanted);
    if (parts >= threads) parts = round_up<int64_t>(parts, threads);
    return {count, kernels::kTileRows, parts};
  }

  void convolve(const Frame& frame, const WinogradTiles& tiles, Range filters,
                float* inputs) const {
    const int64_t channels = conv_.sweep.channels;
    float* products = inputs + tiles.points() * input_stride_;
    std::array<bool, kMostTiles> has_outlier;
    kernels_->winograd_input(tiles, frame.input<float>(0), inputs, input_stride_,
                             has_outlier.data());
    for (int64_t band = filters.begin; band < filters.end; band += kBand) {
      const int64_t width = std::min(kBand, filters.end - band);
      const float* panels = weights_->data<float>() + band * tiles.points() * channels;
      for (int64_t point = 0; point < tiles.points(); ++point) {
        kernels_->multiply({inputs + point * input_stride_, channels,
                            panels + point * kernels_->packed_floats(channels, width),
                            products + point * product_stride_, width, tiles.tiles.size(), channels,
                            width});
      }
      kernels_->winograd_output(tiles, products, product_stride_, width,
                                epilogue_of(frame, conv_.activation).at(band, band),
                                frame.output<float>() + band, conv_.filters);
    }
    for (int64_t i = 0; i < tiles.tiles.size(); ++i) {
      if (has_outlier[i])
        convolve_directly(frame, tiles.corner(tiles.tiles.begin + i), filters, inputs);
    }
  }

  void convolve_directly(const Frame& frame, const WinogradTiles::Corner& corner, Range filters,
                         float* patches) const {
    const kernels::Sweep& sweep = conv_.sweep;
    const int64_t depth = 9 * sweep.channels;
    const int64_t width = std::min(all_.size, sweep.x.output - corner.x);
    for (int64_t y = corner.y; y < std::min(corner.y + all_.size, sweep.y.output); ++y) {
      const int64_t pixel = (corner.image * sweep.y.output + y) * sweep.x.output + corner.x;
      const int64_t offset = pixel * conv_.filters + filters.begin;
      kernels_->gather_patches(sweep, frame.input<float>(0), sweep.channels, {pixel, pixel + width},
                               patches);
      kernels_->multiply({patches, depth, direct_weights_->group(0) + filters.begin * depth,
                          frame.output<float>() + offset, conv_.filters, width, depth,
                          filters.size(),
                          epilogue_of(frame, conv_.activation).at(offset, filters.begin)});
    }
  }

  const Kernels* kernels_;
  Convolution conv_;
  WinogradTiles all_;
  std::shared_ptr<const Buffer> weights_;
  std::shared_ptr<const PackedWeights> direct_weights_;
  Partition tiles_;
  Partition filters_;
  int64_t input_stride_;
  int64_t product_stride_;
  ThreadScratch scratch_;
};

// Times are in multiply-adds. Reading a weight from memory takes as long as this many, and moving
// one float through a transform, this many.
constexpr double kWeightCost = 14;
constexpr double kTransformCost = 12;

double cost(const Convolution& conv, int64_t rows, int64_t points, double transforms) {
  const auto channels = static_cast<double>(conv.sweep.channels);
  const auto filters = static_cast<double>(conv.filters);
  const auto count = static_cast<double>(rows);
  return static_cast<double>(points) * (channels * filters * std::max(count, kWeightCost) +
                                        transforms * count * (channels + filters));
}

}  // namespace

int64_t winograd_tile(const Convolution& conv) {
  const auto fits = [](const kernels::Slide& slide) {
    return slide.kernel == 3 && slide.stride == 1 && slide.dilation == 1;
  };
  if (conv.groups != 1 || !fits(conv.sweep.y) || !fits(conv.sweep.x)) return 0;
  int64_t best = 0;
  double least = cost(conv, conv.pixels(), 9, 0);
  for (const int64_t size : {2, 4}) {
    const WinogradTiles tiles{conv.sweep, size, {}};
    const double time = cost(conv, conv.images * tiles.per_image(), tiles.points(), kTransformCost);
    if (time < least) {
      least = time;
      best = size;
    }
  }
  return best;
}

Step winograd_conv(const Site& site, const Kernels& kernels, const Convolution& conv,
                   int64_t tile) {
  const WinogradConv run(site, kernels, conv, tile);
  return {run, run.scratch_bytes(site.threads())};
}

}  // namespace sprat::cpu
