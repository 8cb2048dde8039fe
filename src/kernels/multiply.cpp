// The matrix product: a tile of sums in registers, fed by a's rows as they lie and b's panels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Deeper products go in slices, each summed from zero. That keeps a block of a's rows in the
// second-level cache, and the rounding error of a long sum small.
constexpr int64_t kMostDepth = 512;

constexpr int64_t kLineBytes = 64;

// Enough sums to keep two FMA units with a latency of four busy.
constexpr int kSumsInFlight = 8;

// One slice of the depth, for a strip of columns and some rows.
struct Strip {
  const float* a;
  int64_t a_stride;
  const float* b;
  int64_t panel_stride;
  int64_t depth;
  bool adds_to_c;  // Whether c holds the sum of the slices before.
  const float* bias;
  const float* residual;
  float* c;
  int64_t c_stride;
  Activation bounds;

  // Weights come from memory, so each tile fetches its share of the next strip's.
  const char* ahead;
  int64_t ahead_step;
};

// Computes `tiles` tiles down the strip, and leaves it at the row after them.
template <int kRows, int kVectors>
void multiply_tiles(Strip& strip, int64_t tiles) {
  for (; tiles > 0; --tiles) {
    Vector sums[kRows][kVectors];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
      SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) { sums[row][v] = zeros(); }
    }

    const int64_t a_stride = strip.a_stride;
    const int64_t panel_stride = strip.panel_stride;
    const int64_t ahead_step = strip.ahead_step;
    const char* ahead = strip.ahead;
    const float* b = strip.b;
    const float* rows[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = strip.a + row * a_stride;
    const int64_t depth = strip.depth;
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; ++k, b += kPanel) {
      __builtin_prefetch(ahead += ahead_step, 0, 2);
      Vector weights[kVectors];
      SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = Whole::load(b + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes);
      }
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        const Vector x = splat(rows[row][k]);
        SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[row][v] = hn::MulAdd(x, weights[v], sums[row][v]);
        }
      }
    }

    const int64_t c_stride = strip.c_stride;
    const auto each_sum = [&](const auto& body) SPRAT_LAMBDA {
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
          body(sums[row][v], row * c_stride + v * kLanes);
        }
      }
    };
    const auto add = [&](const float* terms, int64_t stride) SPRAT_LAMBDA {
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[row][v] += Whole::load(terms + row * stride + v * kLanes);
        }
      }
    };
    if (strip.adds_to_c) add(strip.c, c_stride);
    if (strip.bias != nullptr) add(strip.bias, 0);
    if (strip.residual != nullptr) {
      add(strip.residual, c_stride);
      strip.residual += kRows * c_stride;
    }
    if (strip.bounds.kind == Activation::Kind::kClamp) {
      const Vector low = splat(strip.bounds.alpha);
      const Vector high = splat(strip.bounds.beta);
      each_sum([&](Vector& sum, int64_t /*at*/) SPRAT_LAMBDA { sum = clamp(sum, low, high); });
    }
    float* c = strip.c;
    each_sum([&](Vector& sum, int64_t at) SPRAT_LAMBDA { Whole::store(sum, c + at); });

    strip.a += kRows * a_stride;
    strip.c += kRows * c_stride;
    strip.ahead = ahead;
  }
}

using Tiles = void (*)(Strip& strip, int64_t tiles);

template <int... kIndex>
constexpr auto tiles_by_size(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array<Tiles, sizeof...(kIndex)>{
      multiply_tiles<kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>...};
}

Tiles tiles_of(int64_t rows, int64_t vectors) {
  static constexpr auto kBySize =
      tiles_by_size(std::make_integer_sequence<int, kTileRows * kPanelVectors>());
  return kBySize[(rows - 1) * kPanelVectors + vectors - 1];
}

// The rows shared evenly among tiles, since a last tile of one row would take as long as four.
struct RowTiles {
  explicit RowTiles(int64_t rows)
      : count(divide_up(rows, kTileRows)), height(rows / count), taller(rows % count) {}

  void run(Strip& strip, int64_t vectors) const {
    if (taller > 0) tiles_of(height + 1, vectors)(strip, taller);
    tiles_of(height, vectors)(strip, count - taller);
  }

  int64_t count;
  int64_t height;
  int64_t taller;
};

// Columns that end inside a vector go through a buffer, which spares every tile a masked form.
void multiply_ragged(Strip strip, int64_t rows, int64_t columns) {
  std::array<float, kTileRows * kPanel> sums{};
  std::array<float, kTileRows * kPanel> residual{};
  std::array<float, kPanel> bias{};
  if (strip.bias != nullptr) {
    std::copy_n(strip.bias, columns, bias.data());
    strip.bias = bias.data();
  }
  const auto copy_rows = [&](const float* from, int64_t from_stride, float* to, int64_t to_stride,
                             int64_t count) {
    for (int64_t row = 0; row < count; ++row) {
      std::copy_n(from + row * from_stride, columns, to + row * to_stride);
    }
  };
  for (int64_t row = 0; row < rows; row += kTileRows) {
    const int64_t count = std::min(kTileRows, rows - row);
    Strip tile = strip;
    tile.a += row * strip.a_stride;
    if (strip.adds_to_c)
      copy_rows(strip.c + row * strip.c_stride, strip.c_stride, sums.data(), kPanel, count);
    if (strip.residual != nullptr) {
      copy_rows(strip.residual + row * strip.c_stride, strip.c_stride, residual.data(), kPanel,
                count);
      tile.residual = residual.data();
    }
    tile.c = sums.data();
    tile.c_stride = kPanel;
    tiles_of(count, divide_up(columns, kLanes))(tile, 1);
    copy_rows(sums.data(), kPanel, strip.c + row * strip.c_stride, strip.c_stride, count);
  }
}

// One or two rows take several panels at once, to have enough sums in flight.
constexpr int64_t wide_columns(int64_t rows) { return kSumsInFlight / rows * kLanes; }

void multiply_slice(const Product& product, Range slice) {
  const Epilogue& epilogue = product.epilogue;
  const bool is_last = slice.end == product.depth;
  const RowTiles tiles(product.rows);
  const int64_t panel_stride = product.depth * kPanel;
  const int64_t ahead_step =
      std::min(kLineBytes, divide_up<int64_t>(kPanel * sizeof(float), tiles.count));

  for (int64_t column = 0, width = 0; column < product.columns; column += width) {
    const int64_t left = product.columns - column;
    const bool is_wide = product.rows <= 2 && left >= wide_columns(product.rows);
    width = is_wide ? wide_columns(product.rows) : std::min(kPanel, left);

    const Epilogue here = epilogue.at(column, column);
    float* c = product.c + column;
    const float* b = product.panels + column * product.depth + slice.begin * kPanel;
    const float* next = width < left || is_last ? b + divide_up(width, kPanel) * panel_stride
                                                : product.panels + slice.end * kPanel;
    Strip strip{.a = product.a + slice.begin,
                .a_stride = product.a_stride,
                .b = b,
                .panel_stride = panel_stride,
                .depth = slice.size(),
                .adds_to_c = slice.begin > 0,
                .bias = is_last ? here.bias : nullptr,
                .residual = is_last ? here.residual : nullptr,
                .c = c,
                .c_stride = product.c_stride,
                .bounds = is_last ? here.activation : Activation{},
                .ahead = reinterpret_cast<const char*>(next),
                .ahead_step = ahead_step};
    if (is_wide) {
      product.rows == 1 ? multiply_tiles<1, kSumsInFlight>(strip, 1)
                        : multiply_tiles<2, kSumsInFlight / 2>(strip, 1);
    } else if (width % kLanes == 0) {
      tiles.run(strip, width / kLanes);
    } else {
      multiply_ragged(strip, product.rows, width);
    }
  }
}

}  // namespace

void multiply(const Product& product) {
  if (product.rows == 0) return;
  const int64_t length = product.depth <= kMostDepth
                             ? product.depth
                             : divide_up(product.depth, divide_up(product.depth, kMostDepth));
  for (int64_t begin = 0; begin < product.depth; begin += length) {
    multiply_slice(product, {begin, std::min(product.depth, begin + length)});
  }
  finish_activation(product.epilogue.activation, product.c, product.rows, product.columns,
                    product.c_stride);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
