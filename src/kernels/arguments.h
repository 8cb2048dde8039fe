// What the kernels work on. Sizes and strides count floats. No kernel touches memory outside its
// operands, and none needs them aligned.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/activation.h"
#include "core/checked.h"

namespace sprat::kernels {

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// Applied to each sum, in this order. Either pointer may be null.
struct Epilogue {
  const float* bias = nullptr;      // One for each column or channel.
  const float* residual = nullptr;  // Laid out as the result is.
  Activation activation = {};

  // The same for the part of the result that starts `offset` floats in, at `column`.
  Epilogue at(int64_t offset, int64_t column) const {
    return {bias != nullptr ? bias + column : nullptr,
            residual != nullptr ? residual + offset : nullptr, activation};
  }
};

struct Matrix {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride = 1;
};

// c = epilogue(a b). The order of each sum depends on the depth alone, so a product gives the same
// bits however it is cut into blocks of rows and of panels.
struct Product {
  const float* a;
  int64_t a_stride;
  const float* panels;  // b, as Kernels::pack leaves it.
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t depth;  // At least 1.
  int64_t columns;
  Epilogue epilogue = {};
};

// A window that slides along one axis.
struct Slide {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;

  // The input position under one tap of one output's window; it may be in the padding.
  int64_t position(int64_t at, int64_t tap) const {
    return at * stride + tap * dilation - pad_begin;
  }
  bool is_inside(int64_t position) const { return position >= 0 && position < input; }

  // The taps of one output's window that fall in [low, high).
  Range taps_within(int64_t at, int64_t low, int64_t high) const {
    const auto taps_before = [&](int64_t limit) {
      const int64_t distance = std::max<int64_t>(limit - position(at, 0), 0);
      return std::min(kernel, dilation == 1 ? distance : divide_up(distance, dilation));
    };
    return {taps_before(low), taps_before(high)};
  }
  Range taps_inside(int64_t at) const { return taps_within(at, 0, input); }
};

// A window that slides over images whose channels come last. The output's pixels, rows and tiles
// are numbered on through all the images.
struct Sweep {
  Slide y;
  Slide x;
  int64_t channels;

  // One less than a power of two if only that many rows of one image are held, in a ring.
  int64_t row_mask = -1;

  int64_t row_offset(int64_t row) const { return (row & row_mask) * x.input * channels; }
  int64_t input_image() const { return y.input * x.input * channels; }
  int64_t output_pixels() const { return y.output * x.output; }
};

enum class Pooling { kMax, kAverage, kAverageWithPadding };

// Winograd's F(size x size, 3 x 3) for a window with no stride or dilation. The output is cut into
// tiles; each becomes (size + 2)^2 points, and each point has its own product over the channels.
struct WinogradTiles {
  Sweep sweep;
  int64_t size;  // 2 or 4.
  Range tiles;

  int64_t points() const { return (size + 2) * (size + 2); }
  int64_t across() const { return (sweep.x.output + size - 1) / size; }
  int64_t per_image() const { return across() * ((sweep.y.output + size - 1) / size); }

  // The output pixel at which a tile starts.
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };
  Corner corner(int64_t tile) const {
    return {tile / per_image(), tile % per_image() / across() * size, tile % across() * size};
  }
};

// softmax(scale * q k' + mask) v for one head.
struct AttentionHead {
  Matrix q;
  Matrix k;
  Matrix v;
  const float* mask;  // May be null. One row for each query.
  int64_t mask_stride;
  float scale;
  float* output;
  int64_t output_stride;
  bool zeroes_nan_rows = false;  // Whether a row of weights that is NaN counts as zeros.
};

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide };

// `step` is 1, or 0 for one number that is broadcast.
struct RowOperand {
  const float* data;
  int64_t step;
};

}  // namespace sprat::kernels
