// The matrix product: a tile of sums in registers, fed by a's rows as they lie and b's panels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <utility>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Enough sums to keep two FMA units with a latency of four busy.
constexpr int kSumsInFlight = 8;

// One step along the depth. Row `row` of a has its element at rows[row][k].
template <int kRows, int kVectors>
HWY_INLINE void add_products(Vector (&sums)[kRows][kVectors], const float* const (&rows)[kRows],
                             int64_t k, const float* b, int64_t panel_stride) {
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

// Two steps for one multiplication: (x0 + w1)(x1 + w0) is x0 w0 + x1 w1, and x0 x1 + w0 w1 too
// many.
template <int kRows, int kVectors>
HWY_INLINE void add_pairs(Vector (&sums)[kRows][kVectors], const float* const (&rows)[kRows],
                          int64_t k, const float* b) {
  Vector weights[2][kVectors];
  for_each_sum(weights, [&](Vector& weight, int step, int64_t column)
                            SPRAT_LAMBDA { weight = Whole::load(b + step * kPanel + column); });
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    const Vector x0 = splat(rows[row][k]);
    const Vector x1 = splat(rows[row][k + 1]);
    SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[row][v] = hn::MulAdd(x0 + weights[1][v], x1 + weights[0][v], sums[row][v]);
    }
  }
}

// Computes `tiles` tiles down the strip.
template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(Strip& strip, int64_t tiles) {
  for (; tiles > 0; --tiles) {
    if (strip.depth >= 64) fetch_tile<kRows, kVectors>(strip);
    Vector sums[kRows][kVectors];
    clear(sums);
    const int64_t panel_stride = strip.panel_stride;
    const int64_t ahead_step = strip.ahead_step;
    const char* ahead = strip.ahead;
    const float* b = strip.b;
    const float* rows[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = strip.a + row * strip.a_stride;
    const int64_t depth = strip.depth;
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; ++k, b += kPanel) {
      // A wide tile reads several long runs, which the core itself fetches faster.
      if (kVectors <= kPanelVectors) __builtin_prefetch(ahead += ahead_step, 0, 2);
      add_products(sums, rows, k, b, panel_stride);
    }
    strip.ahead = ahead;
    finish_tile(strip, sums);
  }
}

// Of each four steps, two go as a pair. More would need more loads than a core can issue.
template <int kVectors>
HWY_NOINLINE void multiply_paired_tiles(Strip& strip, int64_t tiles, const float* balanced,
                                        int64_t tile_floats, const float* pair_sums) {
  const int64_t ahead_step = std::min(kLineBytes, 4 * strip.ahead_step);
  const float* end = strip.b + strip.depth * kPanel;
  for (; tiles > 0; --tiles, balanced += tile_floats) {
    if (balanced[0] == 0) {
      multiply_tiles<kPairedRows, kVectors>(strip, 1);
      continue;
    }
    fetch_tile<kPairedRows, kVectors>(strip);
    Vector sums[kPairedRows][kVectors];
    for_each_sum(sums, [&](Vector& sum, int row, int64_t column) SPRAT_LAMBDA {
      sum = splat(balanced[kPairedRows + row]) + Whole::load(pair_sums + column);
    });
    const char* ahead = strip.ahead;
    const float* a = balanced + kTileHeader;
    for (const float* b = strip.b; b != end; a += kPairedRows * kPairedRun) {
      const float* const rows[] = {a, a + kPairedRun, a + 2 * kPairedRun, a + 3 * kPairedRun};
      SPRAT_UNROLL for (int k = 0; k < kPairedRun; k += 4, b += 4 * kPanel) {
        // So few rows could not wait for the second-level cache, so this goes to the first.
        __builtin_prefetch(ahead += ahead_step);
        add_pairs(sums, rows, k, b);
        add_products(sums, rows, k + 2, b + 2 * kPanel, 0);
        add_products(sums, rows, k + 3, b + 3 * kPanel, 0);
      }
    }
    strip.ahead = ahead;
    for_each_sum(sums, [&](Vector& sum, int row, int64_t /*column*/)
                           SPRAT_LAMBDA { sum *= splat(balanced[row]); });
    finish_tile(strip, sums);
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

template <int... kIndex>
constexpr auto paired_tiles_by_width(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{multiply_paired_tiles<kIndex + 1>...};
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
  for (int64_t row = 0; row < rows; row += kTileRows) {
    const int64_t count = std::min(kTileRows, rows - row);
    Strip tile = strip;
    tile.a += row * strip.a_stride;
    if (strip.adds_to_c)
      copy_rows({strip.c + row * strip.c_stride, count, columns, strip.c_stride}, sums.data(),
                kPanel);
    if (strip.residual != nullptr) {
      copy_rows({strip.residual + row * strip.c_stride, count, columns, strip.c_stride},
                residual.data(), kPanel);
      tile.residual = residual.data();
    }
    tile.c = sums.data();
    tile.c_stride = kPanel;
    tiles_of(count, divide_up(columns, kLanes))(tile, 1);
    copy_rows({sums.data(), count, columns, kPanel}, strip.c + row * strip.c_stride,
              strip.c_stride);
  }
}

// One or two rows take several panels at once, to have enough sums in flight.
constexpr int64_t wide_columns(int64_t rows) { return kSumsInFlight / rows * kLanes; }

void multiply_by_pairs(const Product& product, const Slices& slices, int64_t index, int64_t column,
                       Strip& strip, int64_t vectors) {
  static constexpr auto kByWidth =
      paired_tiles_by_width(std::make_integer_sequence<int, kPanelVectors>());
  // A row or two left over would take as long as a whole tile, so they join the last one.
  const int64_t spare = product.rows % kPairedRows;
  const int64_t tiles = product.rows / kPairedRows - (spare == 1 || spare == 2 ? 1 : 0);
  const int64_t floats = slices.tile_floats();
  kByWidth[vectors - 1](strip, tiles,
                        product.balanced_a + product.rows / kPairedRows * index * floats, floats,
                        product.pair_sums + column * slices.count() + index * kPanel);
  if (spare > 0) tiles_of(product.rows - tiles * kPairedRows, vectors)(strip, 1);
}

void multiply_slice(const Product& product, const Slices& slices, int64_t index, Range columns) {
  const Range slice = slices[index];
  const bool is_paired = product.balanced_a != nullptr;
  const RowTiles tiles(product.rows);
  const int64_t ahead_step = std::min(
      kLineBytes, divide_up<int64_t>(kPanel * sizeof(float),
                                     is_paired ? product.rows / kPairedRows : tiles.count));

  for (int64_t column = columns.begin, width = 0; column < columns.end; column += width) {
    const int64_t left = columns.end - column;
    const bool is_wide = product.rows <= 2 && left >= wide_columns(product.rows);
    width = is_wide ? wide_columns(product.rows) : std::min(kPanel, left);

    Strip strip = strip_of(product, slice, column);
    const float* next = width < left || slice.end == product.depth
                            ? strip.b + divide_up(width, kPanel) * strip.panel_stride
                            : product.panels + slice.end * kPanel;
    const bool fetches = !product.is_scratch || width < left || slice.end < product.depth;
    strip.ahead = reinterpret_cast<const char*>(fetches ? next : strip.b);
    strip.ahead_step = fetches ? ahead_step : 0;
    if (is_wide) {
      product.rows == 1 ? multiply_tiles<1, kSumsInFlight>(strip, 1)
                        : multiply_tiles<2, kSumsInFlight / 2>(strip, 1);
    } else if (width % kLanes != 0) {
      multiply_ragged(strip, product.rows, width);
    } else if (is_paired && !std::isnan(product.pair_sums[column * slices.count()])) {
      multiply_by_pairs(product, slices, index, column, strip, width / kLanes);
    } else {
      tiles.run(strip, width / kLanes);
    }
  }
}

}  // namespace

void multiply(const Product& product) {
  if (product.rows == 0) return;
  const Slices slices =
      product.balanced_a != nullptr ? Slices::paired(product.depth) : Slices::direct(product.depth);
  // One or two rows stay in the cache however deep they are, so the weights are read in order.
  const int64_t width =
      product.rows <= 2 && slices.count() > 1 ? wide_columns(product.rows) : product.columns;
  for (int64_t column = 0; column < product.columns; column += width) {
    for (int64_t index = 0; index < slices.count(); ++index) {
      multiply_slice(product, slices, index, {column, std::min(product.columns, column + width)});
    }
  }
  finish_activation(product.epilogue.activation, product.c, product.rows, product.columns,
                    product.c_stride);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
