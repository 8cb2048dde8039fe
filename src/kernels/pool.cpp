// Pooling with the channels last.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// The taps of one window that fall inside the image.
struct Taps {
  const float* first;
  int64_t rows;
  int64_t row_step;
  int64_t columns;
  int64_t column_step;
};

template <class Visit>
HWY_INLINE void for_taps(const Taps& taps, const Visit& visit) {
  for (int64_t row = 0; row < taps.rows; ++row) {
    const float* tap = taps.first + row * taps.row_step;
    for (int64_t column = 0; column < taps.columns; ++column)
      visit(tap + column * taps.column_step);
  }
}

void pool_max(const Taps taps, int64_t channels, float* output) {
  for_vectors(channels, [&](auto lanes, int64_t channel) SPRAT_LAMBDA {
    Vector largest = splat(-std::numeric_limits<float>::infinity());
    auto has_nan = hn::IsNaN(largest);
    for_taps(taps, [&](const float* pixel) SPRAT_LAMBDA {
      const Vector x = lanes.load(pixel + channel);
      largest = hn::Max(largest, x);
      has_nan = hn::Or(has_nan, hn::IsNaN(x));
    });
    lanes.store(hn::IfThenElse(has_nan, splat(std::numeric_limits<float>::quiet_NaN()), largest),
                output + channel);
  });
}

void pool_average(const Taps taps, int64_t count, int64_t channels, float* output) {
  const Vector divisor = splat(static_cast<float>(count));
  for_vectors(channels, [&](auto lanes, int64_t channel) SPRAT_LAMBDA {
    Vector sum = zeros();
    for_taps(taps, [&](const float* pixel) SPRAT_LAMBDA { sum += lanes.load(pixel + channel); });
    lanes.store(sum / divisor, output + channel);
  });
}

int64_t taps_with_padding(const Slide& slide, int64_t at) {
  return slide.taps_within(at, -slide.pad_begin, slide.input + slide.pad_end).size();
}

}  // namespace

void pool(Pooling pooling, const Sweep& sweep, const float* images, Range rows, float* output) {
  const int64_t channels = sweep.channels;
  const int64_t row_stride = sweep.x.input * channels;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* image = images + row / sweep.y.output * sweep.input_image();
    const int64_t y = row % sweep.y.output;
    const Range down = sweep.y.taps_inside(y);
    for (int64_t x = 0; x < sweep.x.output; ++x, output += channels) {
      const Range across = sweep.x.taps_inside(x);
      const Taps taps{image + sweep.y.position(y, down.begin) * row_stride +
                          sweep.x.position(x, across.begin) * channels,
                      down.size(), sweep.y.dilation * row_stride, across.size(),
                      sweep.x.dilation * channels};
      if (pooling == Pooling::kMax) {
        pool_max(taps, channels, output);
      } else {
        const int64_t count = pooling == Pooling::kAverage
                                  ? down.size() * across.size()
                                  : taps_with_padding(sweep.y, y) * taps_with_padding(sweep.x, x);
        pool_average(taps, count, channels, output);
      }
    }
  }
}

void sum_rows(const Matrix& x, float scale, float* sums) {
  // Eight rows at a time, so that the running sums cost few loads and x is read in order.
  constexpr int64_t kRows = 8;
  std::fill_n(sums, x.columns, 0.0F);
  for (int64_t first = 0; first < x.rows; first += kRows) {
    const Taps taps{x.data + first * x.row_stride, 1, 0, std::min(kRows, x.rows - first),
                    x.row_stride};
    const Vector factor = splat(first + kRows >= x.rows ? scale : 1);
    for_vectors(x.columns, [&](auto lanes, int64_t column) SPRAT_LAMBDA {
      Vector sum = zeros();
      for_taps(taps, [&](const float* row) SPRAT_LAMBDA { sum += lanes.load(row + column); });
      lanes.store((lanes.load(sums + column) + sum) * factor, sums + column);
    });
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
