// Winograd's transforms, for a vector of channels at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include <limits>
#include <numbers>

#include "kernels/epilogue-inl.h"
#include "kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// F(2, 3), on the points 0, 1, -1 and infinity.
struct Two {
  static constexpr int kSize = 2;
  static constexpr int kPoints = 4;

  static HWY_INLINE void weights(const Vector* g, Vector* u) {
    const Vector ends = g[0] + g[2];
    u[0] = g[0];
    u[1] = (ends + g[1]) * splat(0.5F);
    u[2] = (ends - g[1]) * splat(0.5F);
    u[3] = g[2];
  }

  static HWY_INLINE void input(const Vector* d, Vector* v) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  static HWY_INLINE void output(const Vector* m, Vector* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// F(4, 3), on 0, a, -a, b, -b and infinity, where a is 1 / sqrt(2) and b is sqrt(2). The
// textbook's 1 and 2 give several times the rounding error.
struct Four {
  static constexpr int kSize = 4;
  static constexpr int kPoints = 6;
  static constexpr float kB = std::numbers::sqrt2_v<float>;
  static constexpr float kA = kB / 2;

  // The filter's polynomial at each point, over the product of its distances to the others.
  static HWY_INLINE void weights(const Vector* g, Vector* u) {
    const Vector even_a = hn::MulAdd(g[2], splat(0.5F), g[0]);
    const Vector even_b = hn::MulAdd(g[2], splat(2), g[0]);
    u[0] = g[0];
    u[1] = hn::MulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[2] = hn::NegMulAdd(g[1], splat(kA), even_a) * splat(-2.0F / 3);
    u[3] = hn::MulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[4] = hn::NegMulAdd(g[1], splat(kB), even_b) * splat(1.0F / 6);
    u[5] = g[2];
  }

  // Each row holds the coefficients of the polynomial that is zero at all the other points.
  static HWY_INLINE void input(const Vector* d, Vector* v) {
    const Vector even_a = hn::NegMulAdd(d[2], splat(2), d[4]);
    const Vector odd_a = hn::NegMulAdd(d[1], splat(2), d[3]);
    const Vector even_b = hn::NegMulAdd(d[2], splat(0.5F), d[4]);
    const Vector odd_b = hn::NegMulAdd(d[1], splat(0.5F), d[3]);
    v[0] = hn::NegMulAdd(d[2], splat(2.5F), d[0] + d[4]);
    v[1] = hn::MulAdd(odd_a, splat(kA), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
    v[3] = hn::MulAdd(odd_b, splat(kB), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
    v[5] = hn::NegMulAdd(d[3], splat(2.5F), d[1] + d[5]);
  }

  // Row i holds the points' i-th powers.
  static HWY_INLINE void output(const Vector* m, Vector* y) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = hn::MulAdd(odd_b, splat(kB), odd_a * splat(kA));
    y[2] = hn::MulAdd(even_b, splat(2), even_a * splat(0.5F));
    y[3] = hn::MulAdd(odd_b, splat(2 * kB), hn::MulAdd(odd_a, splat(kA / 2), m[5]));
  }
};

// Applies a transform of kIn numbers to kOut down a square's columns and then along its rows.
template <int kIn, int kOut, auto kTransform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  Vector half[kOut][kIn];
  SPRAT_UNROLL for (int column = 0; column < kIn; ++column) {
    Vector in[kIn];
    Vector out[kOut];
    SPRAT_UNROLL for (int row = 0; row < kIn; ++row) in[row] = load(row, column);
    kTransform(in, out);
    SPRAT_UNROLL for (int row = 0; row < kOut; ++row) half[row][column] = out[row];
  }
  SPRAT_UNROLL for (int row = 0; row < kOut; ++row) {
    Vector out[kOut];
    kTransform(half[row], out);
    SPRAT_UNROLL for (int column = 0; column < kOut; ++column) store(row, column, out[column]);
  }
}

using Corner = WinogradTiles::Corner;

// Every output of a tile takes on an error of about 1e-7 of the tile's largest input. Beside a
// "no data" value such as -9999, that would show once an activation has clipped the large results.
constexpr float kOutlierRatio = 128;

// Below this, the error is negligible on the scale of any activation, and tiles are not searched.
constexpr float kLeastOutlier = 256;

bool find_outlier(const WinogradTiles& tiles, const Corner& corner, const float* images) {
  const Sweep& sweep = tiles.sweep;
  float smallest = std::numeric_limits<float>::max();
  float largest = 0;
  for (int64_t point = 0; point < tiles.points(); ++point) {
    const int64_t y = corner.y + point / (tiles.size + 2) - sweep.y.pad_begin;
    const int64_t x = corner.x + point % (tiles.size + 2) - sweep.x.pad_begin;
    if (!sweep.y.is_inside(y) || !sweep.x.is_inside(x)) continue;
    const float* pixel =
        images + corner.image * sweep.input_image() + sweep.row_offset(y) + x * sweep.channels;
    // The transforms add some dozens of inputs, so even uniform ones can overflow.
    const Vector most = splat(std::numeric_limits<float>::max() / 1024);
    const Vector infinity = splat(std::numeric_limits<float>::infinity());
    const float magnitude =
        hn::GetLane(largest_along(sweep.channels, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
          const Vector size = hn::Abs(lanes.load(pixel + i));
          return hn::IfThenElse(hn::Lt(size, most), size, infinity);
        }));
    smallest = std::min(smallest, magnitude);
    largest = std::max(largest, magnitude);
  }
  return largest > kLeastOutlier && largest / kOutlierRatio > smallest;
}

template <class F>
void transform_weights(const float* taps, int64_t count, float* points, int64_t point_stride) {
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    transform_square<3, F::kPoints, F::weights>(
        [&](int row, int column)
            SPRAT_LAMBDA { return lanes.load(taps + (row * 3 + column) * count + i); },
        [&](int row, int column, Vector u) SPRAT_LAMBDA {
          lanes.store(u, points + (row * F::kPoints + column) * point_stride + i);
        });
  });
}

template <class F>
void transform_input(const WinogradTiles& tiles, const float* images, float* points,
                     int64_t point_stride, bool* has_outlier) {
  const Sweep sweep = tiles.sweep;
  const int64_t channels = sweep.channels;
  // Pixels in the padding are read from here, so that the transform has no edge cases.
  constexpr int64_t kChunk = 512;
  static constexpr std::array<float, kChunk> kPadding{};

  for (int64_t tile = tiles.tiles.begin; tile < tiles.tiles.end; ++tile, points += channels) {
    const Corner corner = tiles.corner(tile);
    auto is_modest = hn::FirstN(kTag, kLanes);
    for (int64_t first = 0; first < channels; first += kChunk) {
      const float* image = images + corner.image * sweep.input_image() + first;
      const float* pixels[F::kPoints][F::kPoints];
      SPRAT_UNROLL for (int row = 0; row < F::kPoints; ++row) {
        const int64_t y = corner.y + row - sweep.y.pad_begin;
        SPRAT_UNROLL for (int column = 0; column < F::kPoints; ++column) {
          const int64_t x = corner.x + column - sweep.x.pad_begin;
          const bool inside = sweep.y.is_inside(y) && sweep.x.is_inside(x);
          pixels[row][column] =
              inside ? image + (y * sweep.x.input + x) * channels : kPadding.data();
        }
      }
      for_vectors(std::min(kChunk, channels - first), [&](auto lanes, int64_t i) SPRAT_LAMBDA {
        float* point = points + first + i;
        Vector squares[2] = {zeros(), zeros()};
        transform_square<F::kPoints, F::kPoints, F::input>(
            [&](int row, int column) SPRAT_LAMBDA {
              const Vector x = lanes.load(pixels[row][column] + i);
              squares[row % 2] = hn::MulAdd(x, x, squares[row % 2]);
              return x;
            },
            [&](int /*row*/, int /*column*/, Vector v) SPRAT_LAMBDA {
              lanes.store(v, point);
              point += point_stride;
            });
        is_modest = hn::And(is_modest,
                            hn::Lt(squares[0] + squares[1], splat(kLeastOutlier * kLeastOutlier)));
      });
    }
    *has_outlier++ = !hn::AllTrue(kTag, is_modest) && find_outlier(tiles, corner, images);
  }
}

template <class F>
void transform_output(const WinogradTiles& tiles, const float* points, int64_t point_stride,
                      int64_t columns, const Epilogue& epilogue, float* images,
                      int64_t pixel_stride) {
  const Sweep& sweep = tiles.sweep;
  const int64_t row_stride = sweep.x.output * pixel_stride;
  for (int64_t tile = tiles.tiles.begin; tile < tiles.tiles.end; ++tile, points += columns) {
    const Corner corner = tiles.corner(tile);
    const int64_t height = std::min<int64_t>(F::kSize, sweep.y.output - corner.y);
    const int64_t width = std::min<int64_t>(F::kSize, sweep.x.output - corner.x);
    const int64_t offset =
        (corner.image * sweep.y.output + corner.y) * row_stride + corner.x * pixel_stride;
    const Epilogue here = epilogue.at(offset, 0);
    float* result = images + offset;
    for_vectors(columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector bias = bias_at(here, lanes, i);
      transform_square<F::kPoints, F::kSize, F::output>(
          [&](int row, int column) SPRAT_LAMBDA {
            return lanes.load(points + (row * F::kPoints + column) * point_stride + i);
          },
          [&](int row, int column, Vector y) SPRAT_LAMBDA {
            if (row >= height || column >= width) return;
            store_result(here, lanes, y + bias, result,
                         row * row_stride + column * pixel_stride + i);
          });
    });
    for (int64_t row = 0; row < height; ++row) {
      finish_activation(here.activation, result + row * row_stride, width, columns, pixel_stride);
    }
  }
}

}  // namespace

void winograd_weights(int64_t size, const float* taps, int64_t count, float* points,
                      int64_t point_stride) {
  (size == 2 ? transform_weights<Two> : transform_weights<Four>)(taps, count, points, point_stride);
}

void winograd_input(const WinogradTiles& tiles, const float* images, float* points,
                    int64_t point_stride, bool* has_outlier) {
  const auto transform = tiles.size == 2 ? transform_input<Two> : transform_input<Four>;
  transform(tiles, images, points, point_stride, has_outlier);
}

void winograd_output(const WinogradTiles& tiles, const float* points, int64_t point_stride,
                     int64_t columns, const Epilogue& epilogue, float* images,
                     int64_t pixel_stride) {
  const auto transform = tiles.size == 2 ? transform_output<Two> : transform_output<Four>;
  transform(tiles, points, point_stride, columns, epilogue, images, pixel_stride);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
