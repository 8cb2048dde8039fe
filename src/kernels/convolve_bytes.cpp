// Winograd's F(4x4, 3x3) on bytes, exactly: a quarter of the multiplications, in 16 bits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve_bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/byte_tiles-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int16_t> kWordTag;
using Words = hn::Vec<hn::ScalableTag<int16_t>>;
constexpr int64_t kWords = hn::MaxLanes(kWordTag);

// No row of this sums to more than 10, so a byte less its zero point stays within 25,500.
HWY_INLINE void spread(const Words (&d)[6], Words (&v)[6]) {
  const Words even = d[4] - hn::ShiftLeft<2>(d[2]);
  const Words odd = d[3] - hn::ShiftLeft<2>(d[1]);
  const Words near = d[4] - d[2];
  const Words far = d[3] - d[1];
  v[0] = hn::ShiftLeft<2>(d[0] - d[2]) + near;
  v[1] = even + odd;
  v[2] = even - odd;
  v[3] = near + (far + far);
  v[4] = near - (far + far);
  v[5] = d[5] - d[3] - hn::ShiftLeft<2>(far);
}

void spread_tile(const ByteTiles& job, int64_t tile) {
  const Sweep& sweep = job.tiles.sweep;
  const int64_t channels = sweep.channels;
  const WinogradTiles::Corner corner = job.tiles.corner(tile);
  std::array<const uint8_t*, kWinogradPoints> pixels{};  // Null in the padding.
  for (int64_t i = 0; i < kWinogradPoints; ++i) {
    const int64_t y = sweep.y.position(corner.y, i / 6);
    const int64_t x = sweep.x.position(corner.x, i % 6);
    if (!sweep.y.is_inside(y) || !sweep.x.is_inside(x)) continue;
    pixels[i] =
        job.images + corner.image * sweep.input_image() + (y * sweep.x.input + x) * channels;
  }
  const hn::Rebind<uint8_t, hn::ScalableTag<int16_t>> bytes;
  const Words flip = hn::Set(kWordTag, static_cast<int16_t>(job.x.flip()));
  const Words zero_point = hn::Set(kWordTag, static_cast<int16_t>(job.x.unsigned_zero_point()));
  const int64_t point_stride = job.tiles.tiles.size() * channels;
  int16_t* const points = job.points + (tile - job.tiles.tiles.begin) * channels;
  for (int64_t c = 0; c < channels; c += kWords) {
    Words rows[6][6];
    Words line[6];
    for (int y = 0; y < 6; ++y) {
      SPRAT_UNROLL for (int x = 0; x < 6; ++x) {
        const uint8_t* pixel = pixels[6 * y + x];
        line[x] =
            pixel == nullptr
                ? hn::Zero(kWordTag)
                : hn::Xor(hn::PromoteTo(kWordTag, hn::LoadU(bytes, pixel + c)), flip) - zero_point;
      }
      spread(line, rows[y]);
    }
    for (int x = 0; x < 6; ++x) {
      Words column[6];
      SPRAT_UNROLL for (int y = 0; y < 6; ++y) line[y] = rows[y][x];
      spread(line, column);
      SPRAT_UNROLL for (int y = 0; y < 6; ++y) {
        hn::StoreU(column[y], kWordTag, points + (6 * y + x) * point_stride + c);
      }
    }
  }
}

void multiply_points(const ByteTiles& job, const int16_t* weights) {
  const int64_t depth = job.tiles.sweep.channels;
  const int64_t rows = job.tiles.tiles.size();
  for (int64_t first = 0; first < kWinogradPoints * rows;
       first += rows, weights += depth * kPanel) {
    multiply_words(job.points + first * depth, rows, depth, weights, job.sums + first * kPanel,
                   weights + depth * kPanel, depth * kPanel * sizeof(int16_t));
  }
}

// Gives the outputs times 24, wrapping round. The last point's weights lack a factor of 4.
HWY_INLINE void gather(const Sums (&m)[6], Sums (&y)[4]) {
  const Sums near_sum = m[1] + m[2];
  const Sums near_difference = m[1] - m[2];
  const Sums far_sum = m[3] + m[4];
  const Sums far_difference = m[3] - m[4];
  y[0] = m[0] + near_sum + far_sum;
  y[1] = near_difference + 2 * far_difference;
  y[2] = near_sum + 4 * far_sum;
  y[3] = near_difference + 4 * (2 * far_difference + m[5]);
}

// From the tile's first sums, which are `stride` from one point to the next, to [pixel][kPanel].
void gather_tile(const int32_t* sums, int64_t stride, int32_t* pixels) {
  constexpr uint32_t kNinth = 0x38E38E39;  // Times 9, it is 1 in 32 bits.
  for (int64_t lane = 0; lane < kPanel; lane += kLanes) {
    Sums rows[6][4];
    Sums line[6];
    for (int y = 0; y < 6; ++y) {
      SPRAT_UNROLL for (int x = 0; x < 6; ++x) {
        std::memcpy(&line[x], sums + (6 * y + x) * stride + lane, sizeof(Sums));
      }
      gather(line, rows[y]);
    }
    for (int x = 0; x < 4; ++x) {
      Sums column[4];
      SPRAT_UNROLL for (int y = 0; y < 6; ++y) line[y] = rows[y][x];
      gather(line, column);
      SPRAT_UNROLL for (int y = 0; y < 4; ++y) {
        const Sums times_64 = column[y] * kNinth;
        hn::StoreU(hn::ShiftRight<6>(load_lanes(&times_64)), kIntegerTag,
                   pixels + (4 * y + x) * kPanel + lane);
      }
    }
  }
}

}  // namespace

void convolve_bytes(const ByteTiles& job, const IntegerProduct& product) {
  const Sweep& sweep = job.tiles.sweep;
  const Range tiles = job.tiles.tiles;
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) spread_tile(job, tile);
  for (int64_t column = 0; column < product.columns; column += kPanel) {
    multiply_points(job, job.weights + column * kWinogradPoints * sweep.channels);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      HWY_ALIGN int32_t pixels[16 * kPanel];
      gather_tile(job.sums + (tile - tiles.begin) * kPanel, tiles.size() * kPanel, pixels);
      const WinogradTiles::Corner corner = job.tiles.corner(tile);
      const int64_t width = std::min<int64_t>(4, sweep.x.output - corner.x);
      for (int64_t y = corner.y; y < std::min(corner.y + 4, sweep.y.output); ++y) {
        const int64_t first = corner.image * sweep.output_pixels() + y * sweep.x.output + corner.x;
        rescale(product, {first, first + width}, column, pixels + 4 * (y - corner.y) * kPanel);
        if (product.quantised != nullptr) continue;
        finish_activation(product.epilogue.activation,
                          static_cast<float*>(product.c) + first * product.c_stride + column, width,
                          std::min(kPanel, product.columns - column), product.c_stride);
      }
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
