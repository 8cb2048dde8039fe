// Kernels that only move floats: transposes, packing and the gathering of patches.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rearrange.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Short runs are common, and a call to memcpy would cost more than they do.
HWY_INLINE void copy_run(const float* from, int64_t count, float* to) {
  if (count < kLanes) {
    SPRAT_UNROLL for (int64_t i = 0; i < kLanes - 1; ++i) {
      if (i < count) to[i] = from[i];
    }
    return;
  }
  for (int64_t i = 0; i < count - kLanes; i += kLanes) Whole::store(Whole::load(from + i), to + i);
  Whole::store(Whole::load(from + count - kLanes), to + count - kLanes);
}

void transpose_by_element(const Matrix& x, float* y, int64_t y_stride) {
  for (int64_t column = 0; column < x.columns; ++column) {
    for (int64_t row = 0; row < x.rows; ++row) {
      y[column * y_stride + row] = x.data[row * x.row_stride + column];
    }
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr int64_t kBlock = 1;

HWY_INLINE void transpose_block(const float* x, int64_t /*x_stride*/, float* y,
                                int64_t /*y_stride*/) {
  *y = *x;
}
#else
// Every target shuffles cheaply within 128 bits.
constexpr int64_t kBlock = 4;

HWY_INLINE void transpose_block(const float* x, int64_t x_stride, float* y, int64_t y_stride) {
  const hn::FixedTag<float, kBlock> tag;
  const auto row0 = hn::LoadU(tag, x);
  const auto row1 = hn::LoadU(tag, x + x_stride);
  const auto row2 = hn::LoadU(tag, x + 2 * x_stride);
  const auto row3 = hn::LoadU(tag, x + 3 * x_stride);
  const auto even_low = hn::InterleaveLower(tag, row0, row2);
  const auto odd_low = hn::InterleaveLower(tag, row1, row3);
  const auto even_high = hn::InterleaveUpper(tag, row0, row2);
  const auto odd_high = hn::InterleaveUpper(tag, row1, row3);
  hn::StoreU(hn::InterleaveLower(tag, even_low, odd_low), tag, y);
  hn::StoreU(hn::InterleaveUpper(tag, even_low, odd_low), tag, y + y_stride);
  hn::StoreU(hn::InterleaveLower(tag, even_high, odd_high), tag, y + 2 * y_stride);
  hn::StoreU(hn::InterleaveUpper(tag, even_high, odd_high), tag, y + 3 * y_stride);
}
#endif

// Three planes into pixels, as the first step of nearly every image model.
void interleave_three(const Matrix& x, float* y) {
  int64_t column = 0;
  for (; column + kLanes <= x.columns; column += kLanes) {
    const float* plane = x.data + column;
    hn::StoreInterleaved3(Whole::load(plane), Whole::load(plane + x.row_stride),
                          Whole::load(plane + 2 * x.row_stride), kTag, y + 3 * column);
  }
  transpose_by_element({x.data + column, 3, x.columns - column, x.row_stride}, y + 3 * column, 3);
}

// One output pixel's patch, where part of the window is in the padding or taps are not adjacent.
void gather_by_tap(const Sweep& sweep, const float* image, int64_t channels, int64_t y, int64_t x,
                   float* patch) {
  for (int64_t tap_y = 0; tap_y < sweep.y.kernel; ++tap_y) {
    const int64_t row = sweep.y.position(y, tap_y);
    for (int64_t tap_x = 0; tap_x < sweep.x.kernel; ++tap_x, patch += channels) {
      const int64_t column = sweep.x.position(x, tap_x);
      if (sweep.y.is_inside(row) && sweep.x.is_inside(column)) {
        copy_run(image + sweep.row_offset(row) + column * sweep.channels, channels, patch);
      } else {
        std::fill_n(patch, channels, 0.0F);
      }
    }
  }
}

}  // namespace

void transpose(const Matrix& x, float* y, int64_t y_stride) {
  if (x.rows == 3 && y_stride == 3) return interleave_three(x, y);
  // Bands of a cache line's worth of rows, so that each line of y is written whole.
  constexpr int64_t kBand = 16;
  const int64_t rows = x.rows - x.rows % kBlock;
  const int64_t columns = x.columns - x.columns % kBlock;
  for (int64_t band = 0; band < rows; band += kBand) {
    for (int64_t column = 0; column < columns; column += kBlock) {
      for (int64_t row = band; row < std::min(rows, band + kBand); row += kBlock) {
        transpose_block(x.data + row * x.row_stride + column, x.row_stride,
                        y + column * y_stride + row, y_stride);
      }
    }
  }
  transpose_by_element({x.data + columns, rows, x.columns - columns, x.row_stride},
                       y + columns * y_stride, y_stride);
  if (rows < x.rows) {
    transpose_by_element({x.data + rows * x.row_stride, x.rows - rows, x.columns, x.row_stride},
                         y + rows, y_stride);
  }
}

void copy_rows(const Matrix& x, float* y, int64_t y_stride) {
  const Matrix from = x;
  for (int64_t row = 0; row < from.rows; ++row) {
    copy_run(from.data + row * from.row_stride, from.columns, y + row * y_stride);
  }
}

void pack(const Matrix& b, float* panels) {
  for (int64_t column = 0; column < b.columns; column += kPanel, panels += b.rows * kPanel) {
    const int64_t width = std::min(kPanel, b.columns - column);
    if (width < kPanel) std::fill_n(panels, b.rows * kPanel, 0.0F);
    const float* from = b.data + column * b.column_stride;
    if (b.column_stride != 1) {
      transpose({from, width, b.rows, b.column_stride}, panels, kPanel);
      continue;
    }
    copy_rows({from, b.rows, width, b.row_stride}, panels, kPanel);
  }
}

void gather_patches(const Sweep& given, const float* images, int64_t channels, Range pixels,
                    float* patches) {
  const Sweep sweep = given;
  const int64_t run = sweep.x.kernel * channels;
  const bool taps_adjoin = channels == sweep.channels && sweep.x.dilation == 1;
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const float* image = images + pixel / sweep.output_pixels() * sweep.input_image();
    const int64_t y = pixel % sweep.output_pixels() / sweep.x.output;
    const int64_t top = sweep.y.position(y, 0);
    const bool rows_inside = top >= 0 && sweep.y.position(y, sweep.y.kernel - 1) < sweep.y.input;
    for (int64_t x = pixel % sweep.x.output; x < sweep.x.output && pixel < pixels.end;
         ++x, ++pixel, patches += sweep.y.kernel * run) {
      const int64_t left = sweep.x.position(x, 0);
      if (!taps_adjoin || !rows_inside || left < 0 || left + sweep.x.kernel > sweep.x.input) {
        gather_by_tap(sweep, image, channels, y, x, patches);
        continue;
      }
      for (int64_t tap = 0; tap < sweep.y.kernel; ++tap) {
        copy_run(image + sweep.row_offset(top + tap * sweep.y.dilation) + left * channels, run,
                 patches + tap * run);
      }
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
