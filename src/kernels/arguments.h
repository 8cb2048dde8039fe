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

// Rows in a tile that multiplies by pairs. Its operands take eight of AVX2's sixteen registers.
inline constexpr int64_t kPairedRows = 4;

// A balanced tile of a starts with a cache line that holds two numbers for each row: what undoes
// its scaling, and minus the sum of its pairs' products. A first number of 0 says that the tile
// must be multiplied directly. Then come runs of kPairedRun elements, from each row in turn.
inline constexpr int64_t kTileHeader = 16;
inline constexpr int64_t kPairedRun = 8;

// A tile that skips zeros has this many rows, and finds them in runs of up to this many columns.
inline constexpr int64_t kSparseRows = 2;
inline constexpr int64_t kSparseDepth = 64;

// What Kernels::balance_weights found out about b, whose columns it has brought to one size.
struct Balance {
  const float* scales = nullptr;     // For each column, the power of two that undoes that.
  const float* pair_sums = nullptr;  // [panel][slice][column]; NaN if the panel is unfit.
  const float* gains = nullptr;      // For each of b's rows, the square of its weights' size.
  float most_energy = 0;             // Of a row of a, as the sum of its squares.
};

// A product's depth in nearly equal slices, each of which is summed from zero. That keeps the
// operands in the cache, and the rounding error of a long sum small.
class Slices {
 public:
  static Slices direct(int64_t depth) { return {depth, 512, 1}; }

  // A tile of fewer rows reads a panel faster, so that has to stay in the first-level cache.
  static Slices paired(int64_t depth) { return {depth, 384, kPairedRun}; }

  int64_t count() const { return count_; }
  Range operator[](int64_t index) const {
    return {index * length_, std::min(depth_, (index + 1) * length_)};
  }

  // The floats of one slice of a balanced tile.
  int64_t tile_floats() const { return kTileHeader + kPairedRows * length_; }

 private:
  Slices(int64_t depth, int64_t most, int64_t unit)
      : depth_(depth),
        length_(depth <= most ? depth : round_up(divide_up(depth, divide_up(depth, most)), unit)),
        count_(depth <= most ? 1 : divide_up(depth, length_)) {}

  int64_t depth_;
  int64_t length_;
  int64_t count_;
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

  // Weights come from memory, so what follows them is fetched ahead. What follows panels in scratch
  // space may be another thread's, which would have to take it back.
  bool is_scratch = false;

  // Set if `panels` points at some rows of panels that are this deep.
  int64_t packed_depth = 0;

  // For balanced weights: their scales and pair sums, from this block's first column on.
  const float* scales = nullptr;
  const float* pair_sums = nullptr;

  // What Kernels::balance_rows made of a, to multiply by pairs. Blocks must then start at a
  // multiple of kPairedRows, and the last must have more rows than that.
  const float* balanced_a = nullptr;

  // For balanced weights from `column` on. Without `balanced_rows`, from Kernels::balance_rows,
  // there are no pairs.
  void use(const Balance& balance, int64_t column, const float* balanced_rows) {
    scales = balance.scales + column;
    pair_sums = balance.pair_sums + column * Slices::paired(depth).count();
    balanced_a = balanced_rows;
  }

  // Without its first columns, which are whole panels. Not by pairs.
  Product from(int64_t column) const {
    Product rest = *this;
    rest.panels += column * std::max(depth, packed_depth);
    rest.c += column;
    rest.columns -= column;
    rest.epilogue = epilogue.at(column, column);
    if (scales != nullptr) rest.scales += column;
    return rest;
  }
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

// Winograd's F(size x size, 3 x 3), for a stride of 1 or 2 both ways. The output is cut into tiles.
// Each becomes as many points as it has inputs, and each point has its own product over the
// channels. A dilation, which needs a stride of 1, spreads each tile's pixels as far apart as the
// taps.
struct WinogradTiles {
  Sweep sweep;
  int64_t size;  // 2 or 4; with a stride of 2, only 4.
  Range tiles;

  int64_t side() const { return (size - 1) * sweep.x.stride + 3; }
  int64_t points() const { return side() * side(); }

  // With a stride of 2, the last points along each side share their weights.
  int64_t weight_sets() const { return (size + 2) * (size + 2); }
  int64_t weight_set(int64_t row, int64_t column) const {
    return std::min(row, size + 1) * (size + 2) + std::min(column, size + 1);
  }

  int64_t along(const Slide& slide) const {
    const int64_t period = size * slide.dilation;
    return slide.output / period * slide.dilation + std::min(slide.output % period, slide.dilation);
  }
  int64_t per_image() const { return along(sweep.y) * along(sweep.x); }

  // The output pixel at which a tile starts.
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Corner corner(int64_t tile) const {
    const auto start = [&](const Slide& slide, int64_t index) {
      return (index - index % slide.dilation) * size + index % slide.dilation;
    };
    const int64_t across = along(sweep.x);
    const int64_t down = along(sweep.y);
    return {tile / across / down, start(sweep.y, tile / across % down),
            start(sweep.x, tile % across)};
  }

  // How many of a tile's outputs lie inside, from its corner at `start`.
  int64_t extent(const Slide& slide, int64_t start) const {
    const int64_t left = slide.output - start;
    return left >= size * slide.dilation ? size : divide_up(left, slide.dilation);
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
  bool mask_replaces = false;    // Whether the mask, where it is not 0, stands in for the score.
  float cap = 0;  // If positive, each score s becomes cap * tanh(s / cap), before the mask.
  bool is_packed = false;  // Whether the scratch space still holds k and v from the last call.
};

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide };

// `step` is 1, or 0 for one number that is broadcast.
struct RowOperand {
  const float* data;
  int64_t step;
};

}  // namespace sprat::kernels
