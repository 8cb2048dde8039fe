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
  const float* first;  // In row 0.
  int64_t top;
  int64_t rows;
  int64_t columns;
};

template <class Visit>
HWY_INLINE void for_taps(const Sweep& sweep, const Taps& taps, const Visit& visit) {
  for (int64_t row = 0; row < taps.rows; ++row) {
    const float* tap = taps.first + sweep.row_offset(taps.top + row * sweep.y.dilation);
    for (int64_t column = 0; column < taps.columns; ++column) {
      visit(tap + column * sweep.x.dilation * sweep.channels);
    }
  }
}

HWY_INLINE void pool_max(const Sweep& sweep, const Taps& taps, float* output) {
  for_vectors(sweep.channels, [&](auto lanes, int64_t channel) SPRAT_LAMBDA {
    Vector largest = splat(-std::numeric_limits<float>::infinity());
    auto has_nan = hn::IsNaN(largest);
    for_taps(sweep, taps, [&](const float* pixel) SPRAT_LAMBDA {
      const Vector x = lanes.load(pixel + channel);
      largest = hn::Max(largest, x);
      has_nan = hn::Or(has_nan, hn::IsNaN(x));
    });
    lanes.store(hn::IfThenElse(has_nan, splat(std::numeric_limits<float>::quiet_NaN()), largest),
                output + channel);
  });
}

HWY_INLINE void pool_average(const Sweep& sweep, const Taps& taps, int64_t count, float* output) {
  const Vector divisor = splat(static_cast<float>(count));
  for_vectors(sweep.channels, [&](auto lanes, int64_t channel) SPRAT_LAMBDA {
    Vector sum = zeros();
    for_taps(sweep, taps,
             [&](const float* pixel) SPRAT_LAMBDA { sum += lanes.load(pixel + channel); });
    lanes.store(sum / divisor, output + channel);
  });
}

int64_t taps_with_padding(const Slide& slide, int64_t at) {
  return slide.taps_within(at, -slide.pad_begin, slide.input + slide.pad_end).size();
}

}  // namespace

void pool(Pooling pooling, const Sweep& given, const float* images, Range rows, float* output) {
  const Sweep sweep = given;
  const int64_t channels = sweep.channels;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* image = images + row / sweep.y.output * sweep.input_image();
    const int64_t y = row % sweep.y.output;
    const Range down = sweep.y.taps_inside(y);
    for (int64_t x = 0; x < sweep.x.output; ++x, output += channels) {
      const Range across = sweep.x.taps_inside(x);
      const Taps taps{image + sweep.x.position(x, across.begin) * channels,
                      sweep.y.position(y, down.begin), down.size(), across.size()};
      if (pooling == Pooling::kMax) {
        pool_max(sweep, taps, output);
      } else {
        const int64_t count = pooling == Pooling::kAverage
                                  ? down.size() * across.size()
                                  : taps_with_padding(sweep.y, y) * taps_with_padding(sweep.x, x);
        pool_average(sweep, taps, count, output);
      }
    }
  }
}

void sum_rows(const Matrix& x, float scale, float* sums) {
  // Eight rows at a time, so that the running sums cost few loads and x is read in order.
  constexpr int64_t kRows = 8;
  std::fill_n(sums, x.columns, 0.0F);
  for (int64_t first = 0; first < x.rows; first += kRows) {
    const int64_t end = std::min(first + kRows, x.rows);
    const Vector factor = splat(end == x.rows ? scale : 1);
    for_vectors(x.columns, [&](auto lanes, int64_t column) SPRAT_LAMBDA {
      Vector sum = zeros();
      for (int64_t row = first; row < end; ++row)
        sum += lanes.load(x.data + row * x.row_stride + column);
      lanes.store((lanes.load(sums + column) + sum) * factor, sums + column);
    });
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
