// Winograd's transforms of square tiles, for a vector of channels at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "kernels/epilogue-inl.h"
#include "kernels/rows-inl.h"
#include "kernels/winograd_forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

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
    const int64_t y = sweep.y.position(corner.y, point / tiles.side());
    const int64_t x = sweep.x.position(corner.x, point % tiles.side());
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
    transform_square<3, F::kSize + 2, F::weights>(
        [&](int row, int column)
            SPRAT_LAMBDA { return lanes.load(taps + (row * 3 + column) * count + i); },
        [&](int row, int column, Vector u) SPRAT_LAMBDA {
          lanes.store(u, points + (row * (F::kSize + 2) + column) * point_stride + i);
        });
  });
}

template <class F>
void transform_input(const WinogradTiles& tiles, const Corner* corners, const float* images,
                     float* points, int64_t point_stride, bool* has_outlier) {
  const Sweep sweep = tiles.sweep;
  const int64_t channels = sweep.channels;
  // Pixels in the padding are read from here, so that the transform has no edge cases.
  constexpr int64_t kChunk = 512;
  static constexpr std::array<float, kChunk> kPadding{};

  for (int64_t tile = tiles.tiles.begin; tile < tiles.tiles.end; ++tile, points += channels) {
    const Corner corner = *corners++;
    auto is_modest = hn::FirstN(kTag, kLanes);
    for (int64_t first = 0; first < channels; first += kChunk) {
      const float* image = images + corner.image * sweep.input_image() + first;
      const float* pixels[F::kPoints][F::kPoints];
      SPRAT_UNROLL for (int row = 0; row < F::kPoints; ++row) {
        const int64_t y = sweep.y.position(corner.y, row);
        SPRAT_UNROLL for (int column = 0; column < F::kPoints; ++column) {
          const int64_t x = sweep.x.position(corner.x, column);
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
void transform_output(const WinogradTiles& tiles, const Corner* corners, const float* points,
                      int64_t point_stride, int64_t columns, const Epilogue& epilogue,
                      float* images, int64_t pixel_stride) {
  const Sweep& sweep = tiles.sweep;
  const int64_t row_stride = sweep.y.dilation * sweep.x.output * pixel_stride;
  const int64_t column_stride = sweep.x.dilation * pixel_stride;
  for (int64_t tile = tiles.tiles.begin; tile < tiles.tiles.end; ++tile, points += columns) {
    const Corner corner = *corners++;
    const int64_t height = tiles.extent(sweep.y, corner.y);
    const int64_t width = tiles.extent(sweep.x, corner.x);
    const int64_t offset =
        ((corner.image * sweep.y.output + corner.y) * sweep.x.output + corner.x) * pixel_stride;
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
                         row * row_stride + column * column_stride + i);
          });
    });
    for (int64_t row = 0; row < height; ++row) {
      finish_activation(here.activation, result + row * row_stride, width, columns, column_stride);
    }
  }
}

template <class Body>
void with_form(const WinogradTiles& tiles, const Body& body) {
  if (tiles.sweep.x.stride == 2) return body(FourByTwos{});
  tiles.size == 2 ? body(Two{}) : body(Four{});
}

}  // namespace

void winograd_weights(const WinogradTiles& tiles, const float* taps, int64_t count, float* points,
                      int64_t point_stride) {
  with_form(tiles, [&]<class F>(F) { transform_weights<F>(taps, count, points, point_stride); });
}

void winograd_input(const WinogradTiles& tiles, const Corner* corners, const float* images,
                    float* points, int64_t point_stride, bool* has_outlier) {
  with_form(tiles, [&]<class F>(F) {
    transform_input<F>(tiles, corners, images, points, point_stride, has_outlier);
  });
}

void winograd_output(const WinogradTiles& tiles, const Corner* corners, const float* points,
                     int64_t point_stride, int64_t columns, const Epilogue& epilogue, float* images,
                     int64_t pixel_stride) {
  with_form(tiles, [&]<class F>(F) {
    transform_output<F>(tiles, corners, points, point_stride, columns, epilogue, images,
                        pixel_stride);
  });
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
