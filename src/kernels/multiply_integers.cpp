// The exact product of bytes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_integers.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "kernels/bytes-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Four rows keep AVX2's multipliers as busy as six, and leave registers for the other operands.
constexpr int kQuadTileRows = 4;

// Rows whose sums are gathered before they are rescaled; they stay in the first-level cache.
constexpr int64_t kStripRows = 8 * kTileRows;

constexpr int64_t kStepBytes = kPanel * kQuad;

struct Tile {
  const uint8_t* a;
  int64_t a_stride;
  const int32_t* rows;
  const int8_t* weights;
  int64_t steps;
  int32_t* sums;  // [row][kPanel]

  // Weights come from memory, so each tile fetches its share of the next panel's.
  const int8_t* ahead;
  int64_t ahead_step;
};

template <int kRows>
void sum_tile(const Tile& tile) {
  Sums sums[kRows][kPanelVectors];
  const uint8_t* rows[kRows];
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    rows[row] = tile.a + row * tile.a_stride;
    SPRAT_UNROLL for (Sums& sum : sums[row]) sum = Sums{};
  }
  const int8_t* b = tile.weights;
  const int8_t* ahead = tile.ahead;
  for (const int64_t k : std::span(tile.rows, tile.steps)) {
    __builtin_prefetch(ahead += tile.ahead_step, 0, 2);
    Integers weights[kPanelVectors];
    SPRAT_UNROLL for (Integers& quads : weights) {
      quads = load_quads(b);
      b += kLanes * kQuad;
    }
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
      int32_t quad;
      std::memcpy(&quad, rows[row] + k, sizeof(quad));
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v)
          add_to(sums[row][v], multiply_quads(splat_integer(quad), weights[v]));
    }
  }
  int32_t* result = tile.sums;
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v, result += kLanes) {
      const Sums sum = sums[row][v];
      std::memcpy(result, &sum, sizeof(sum));
    }
  }
}

template <int... kIndex>
constexpr auto tiles_by_height(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{sum_tile<kIndex + 1>...};
}

// Turns the sums of one vector of columns into results.
template <class Lanes>
HWY_INLINE void finish(const IntegerProduct& product, Lanes lanes, Range rows, int64_t column,
                       const int32_t* sums) {
  Integers offsets =
      splat_integer(-product.zero_point) * load_integers(Whole{}, product.b.sums + column);
  if (product.offsets != nullptr) offsets += load_integers(lanes, product.offsets + column);
  const auto each_row = [&, stride = product.c_stride](const auto& store) SPRAT_LAMBDA {
    for (int64_t i = 0, at = rows.begin * stride + column; i < rows.size(); ++i, at += stride) {
      store(load_integers(Whole{}, sums + i * kPanel) + offsets, at);
    }
  };
  auto* const floats = static_cast<float*>(product.c);
  const RowOperand scales = product.scales;
  if (scales.data == nullptr) {
    return each_row([&](Integers sum, int64_t at)
                        SPRAT_LAMBDA { lanes.store(hn::BitCast(kTag, sum), floats + at); });
  }
  const Epilogue epilogue = product.epilogue;
  const Vector scale = scales.step == 0 ? splat(*scales.data) : lanes.load(scales.data + column);
  const Vector bias = bias_at(epilogue, lanes, column);
  // Rounding twice gives the bits of the nodes that this stands for.
  const auto rescaled = [&](Integers sum)
                            SPRAT_LAMBDA { return hn::ConvertTo(kTag, sum) * scale + bias; };
  if (product.quantised == nullptr) {
    return each_row([&](Integers sum, int64_t at)
                        SPRAT_LAMBDA { store_result(epilogue, lanes, rescaled(sum), floats, at); });
  }
  auto* const bytes = static_cast<uint8_t*>(product.c);
  const Quantiser quantiser(*product.quantised);
  each_row([&](Integers sum, int64_t at) SPRAT_LAMBDA {
    Vector result = rescaled(sum);
    if (epilogue.residual != nullptr) result += lanes.load(epilogue.residual + at);
    store_bytes(lanes, quantiser(clamped(result, epilogue.activation)), bytes + at);
  });
}

void multiply_strips(const IntegerProduct& product, Range rows) {
  static constexpr auto kTiles = tiles_by_height(std::make_integer_sequence<int, kQuadTileRows>());
  const int64_t ahead_step = divide_up(kStepBytes, divide_up<int64_t>(rows.size(), kQuadTileRows));
  HWY_ALIGN int32_t sums[kStripRows * kPanel];
  const int64_t* starts = product.b.starts;
  for (int64_t column = 0; column < product.columns; column += kPanel, ++starts) {
    Tile tile{product.a + rows.begin * product.a_stride,
              product.a_stride,
              product.b.rows + starts[0],
              product.b.weights + starts[0] * kStepBytes,
              starts[1] - starts[0],
              sums,
              product.b.weights + starts[1] * kStepBytes,
              ahead_step};
    for (int64_t left = rows.size(); left > 0; left -= kQuadTileRows) {
      kTiles[std::min<int64_t>(left, kQuadTileRows) - 1](tile);
      tile.a += kQuadTileRows * tile.a_stride;
      tile.sums += kQuadTileRows * kPanel;
      tile.ahead += tile.steps * ahead_step;
    }
    for_vectors(std::min(kPanel, product.columns - column),
                [&](auto lanes, int64_t i)
                    SPRAT_LAMBDA { finish(product, lanes, rows, column + i, sums + i); });
  }
}

}  // namespace

void multiply_integers(const IntegerProduct& product) {
  for (int64_t row = 0; row < product.rows; row += kStripRows) {
    const Range rows{row, std::min(product.rows, row + kStripRows)};
    multiply_strips(product, rows);
    if (product.quantised != nullptr) continue;
    finish_activation(product.epilogue.activation,
                      static_cast<float*>(product.c) + row * product.c_stride, rows.size(),
                      product.columns, product.c_stride);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
