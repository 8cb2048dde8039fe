// 3x3 convolution with fewer multiplies. A task takes a block of tiles through all three stages,
// so that what lies between them stays in its core's cache.
#include "cpu/product.h"
#include "cpu/winograd_weights.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::WinogradTiles;

constexpr int64_t kMostTiles = 11 * kernels::kTileRows;

// Points are a cache line further apart than they need be, or a power of two would send them all
// to the same cache set.
int64_t point_stride(int64_t floats) { return round_up<int64_t>(floats, 32) + 16; }

class WinogradConv {
 public:
  WinogradConv(const Site& site, const Kernels& kernels, const Convolution& conv, int64_t tile)
      : kernels_(&kernels),
        conv_(conv),
        all_{conv.sweep, tile, {}},
        strips_(conv),
        weights_(winograd_weights(site, kernels, conv, all_)),
        direct_weights_(pack_weights(
            site, kernels,
            {conv.groups, 9 * conv.sweep.channels / conv.groups, conv.filters / conv.groups, 9})),
        tiles_(block_tiles(site.threads())),
        filters_(conv.filters, strips_.band_filters,
                 divide_up<int64_t>(site.threads(), tiles_.parts())),
        input_stride_(point_stride(tiles_.longest() * conv.sweep.channels)),
        product_stride_(point_stride(tiles_.longest() * strips_.band_filters)),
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
    const int64_t rows_of_sums = strips_.is_grouped ? 2 : conv_.sweep.x.stride == 2 ? 3 : 4;
    const int64_t wanted =
        std::clamp(strips_.channels / 4, rows_of_sums * kernels::kTileRows, kMostTiles);
    int64_t parts = divide_up(count, wanted);
    if (parts >= threads) parts = round_up<int64_t>(parts, threads);
    return {count, kernels::kTileRows, parts};
  }

  void convolve(const Frame& frame, const WinogradTiles& tiles, Range filters,
                float* inputs) const {
    const int64_t count = tiles.tiles.size();
    std::array<WinogradTiles::Corner, kMostTiles> corners;
    for (int64_t i = 0; i < count; ++i) corners[i] = tiles.corner(tiles.tiles.begin + i);
    std::array<bool, kMostTiles> has_outlier;
    kernels_->winograd_input(tiles, corners.data(), frame.input<float>(0), inputs, input_stride_,
                             has_outlier.data());
    float* products = inputs + tiles.points() * input_stride_;
    for (int64_t band = filters.begin; band < filters.end; band += strips_.band_filters) {
      const int64_t width = std::min(strips_.band_filters, filters.end - band);
      multiply(count, inputs, {band, band + width}, products);
      kernels_->winograd_output(tiles, corners.data(), products, product_stride_, width,
                                epilogue_of(frame, conv_.activation).at(band, band),
                                frame.output<float>() + band, conv_.filters);
    }
    for (int64_t i = 0; i < count; ++i) {
      if (has_outlier[i]) convolve_directly(frame, corners[i], filters, inputs);
    }
  }

  void multiply(int64_t count, const float* inputs, Range band, float* products) const {
    const int64_t width = std::min(strips_.filters, band.size());
    const int64_t strips = band.size() / width;
    const int64_t strip_floats = kernels_->packed_floats(strips_.channels, width);
    const float* sets =
        weights_->data<float>() + band.begin / strips_.filters * all_.weight_sets() *
                                      kernels_->packed_floats(strips_.channels, strips_.filters);
    inputs += strips_.first_channel(band.begin);
    for (int64_t row = 0; row < all_.side(); ++row) {
      for (int64_t column = 0; column < all_.side(); ++column) {
        const float* panels = sets + all_.weight_set(row, column) * strips * strip_floats;
        for (int64_t strip = 0; strip < strips; ++strip) {
          kernels_->multiply({inputs + strip * strips_.channels, conv_.sweep.channels,
                              panels + strip * strip_floats, products + strip * width, band.size(),
                              count, strips_.channels, width});
        }
        inputs += input_stride_;
        products += product_stride_;
      }
    }
  }

  void convolve_directly(const Frame& frame, const WinogradTiles::Corner& corner, Range filters,
                         float* patches) const {
    const kernels::Sweep& sweep = conv_.sweep;
    const int64_t channels = sweep.channels / conv_.groups;
    const int64_t per_group = conv_.filters / conv_.groups;
    const int64_t width = all_.extent(sweep.x, corner.x);
    for (int64_t row = 0; row < all_.extent(sweep.y, corner.y); ++row) {
      const int64_t y = corner.y + row * sweep.y.dilation;
      const int64_t first = (corner.image * sweep.y.output + y) * sweep.x.output + corner.x;
      for (int64_t filter = filters.begin; filter < filters.end; filter += per_group) {
        const int64_t group = filter / per_group;
        for (int64_t i = 0, pixel = first; i < width; ++i, pixel += sweep.x.dilation) {
          kernels_->gather_patches(sweep, frame.input<float>(0) + group * channels, channels,
                                   {pixel, pixel + 1}, patches + i * 9 * channels);
        }
        const int64_t offset = first * conv_.filters + filter;
        kernels_->multiply({patches, 9 * channels,
                            direct_weights_->group(group) + filter % per_group * 9 * channels,
                            frame.output<float>() + offset, sweep.x.dilation * conv_.filters, width,
                            9 * channels, std::min(per_group, filters.size()),
                            epilogue_of(frame, conv_.activation).at(offset, filter)});
      }
    }
  }

  const Kernels* kernels_;
  Convolution conv_;
  WinogradTiles all_;
  WinogradStrips strips_;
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

// Winograd's short products fall this much further from the peak than one long one.
constexpr double kWinogradExtra = 1.2;

// For a depth of `channels`, with `moves` multiply-adds' worth of moving for each point of each
// row.
double cost(const Convolution& conv, int64_t channels, int64_t rows, int64_t points,
            int64_t weight_sets, double moves) {
  const double weights = static_cast<double>(channels) * static_cast<double>(conv.filters);
  const double products = static_cast<double>(rows) * static_cast<double>(points);
  return weights * std::max(products, kWeightCost * static_cast<double>(weight_sets)) +
         moves * products;
}

// Directly, each group's patches are gathered in short runs, and few filters leave lanes idle.
double direct_cost(const Convolution& conv) {
  const WinogradStrips strips(conv);
  return cost(conv, strips.channels, conv.pixels(), 9, 9,
              strips.is_grouped ? kTransformCost * static_cast<double>(conv.sweep.channels) : 0);
}

double winograd_cost(const Convolution& conv, int64_t size) {
  const WinogradTiles tiles{conv.sweep, size, {}};
  return cost(conv, WinogradStrips(conv).channels, conv.images * tiles.per_image(), tiles.points(),
              tiles.weight_sets(),
              kTransformCost * static_cast<double>(conv.sweep.channels + conv.filters));
}

}  // namespace

int64_t winograd_tile(const Convolution& conv) {
  const int64_t stride = conv.sweep.x.stride;
  const auto fits = [&](const kernels::Slide& slide) {
    return slide.kernel == 3 && slide.stride == stride && (slide.dilation == 1 || stride == 1);
  };
  if (stride > 2 || !fits(conv.sweep.y) || !fits(conv.sweep.x)) return 0;
  double least = direct_cost(conv);
  int64_t best = 0;
  for (const int64_t size : {2, 4}) {
    if (stride == 2 && size != 4) continue;
    const double time = winograd_cost(conv, size);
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
  return or_skipping_zeros(site, kernels, conv, {run, run.scratch_bytes(site.threads())},
                           kWinogradExtra * winograd_cost(conv, tile) / direct_cost(conv));
}

}  // namespace sprat::cpu
