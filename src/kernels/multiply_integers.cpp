// The exact product of bytes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_integers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/bytes-inl.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Four rows keep AVX2's multipliers as busy as six, and leave registers for the other operands.
constexpr int kQuadTileRows = 4;

// Rows whose sums are gathered before they are rescaled; they stay in the first-level cache.
constexpr int64_t kStripRows = 8 * kTileRows;

constexpr int64_t kStepBytes = kLanes * kQuad;

// Some rows of a panel.
struct Tile {
  const uint8_t* a;
  int64_t depth;
  QuadStrips b;   // From the panel's first strip.
  int32_t* sums;  // [row][kPanel]

  // Weights come from memory, so each tile fetches its share of the next panel's.
  const int8_t* ahead;
  int64_t ahead_step;
};

// Computes `count` tiles down the panel, and leaves `tile` at the row after them.
template <int kRows>
void sum_tiles(Tile& tile, int64_t count) {
  const int64_t depth = tile.depth;
  const int64_t ahead_step = tile.ahead_step;
  const int64_t* starts = tile.b.starts;
  for (; count > 0; --count, tile.a += kRows * depth, tile.sums += kRows * kPanel) {
    Sums sums[kPanelVectors][kRows];
    const int8_t* strips[kPanelVectors];
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      strips[v] = tile.b.weights + starts[v] * kStepBytes;
      SPRAT_UNROLL for (Sums& sum : sums[v]) sum = Sums{};
    }
    const uint8_t* rows[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = tile.a + row * depth;
    const int8_t* ahead = tile.ahead;
    for (int64_t k = 0; k < depth; k += kOctet) {
      __builtin_prefetch(ahead += ahead_step, 0, 2);
      Integers first[kPanelVectors];
      Integers second[kPanelVectors];
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        first[v] = load_lanes(strips[v] + k * kLanes);
        second[v] = load_lanes(strips[v] + k * kLanes + kStepBytes);
      }
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        const Integers low = splat_lane(rows[row] + k);
        const Integers high = splat_lane(rows[row] + k + kQuad);
        SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          add_to(sums[v][row], multiply_octets(low, first[v], high, second[v]));
        }
      }
    }
    tile.ahead = ahead;
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      for (int64_t step = starts[v] + depth / kQuad; step < starts[v + 1]; ++step) {
        const Integers weights = load_lanes(tile.b.weights + step * kStepBytes);
        const int64_t k = tile.b.rows[step];
        SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
          add_to(sums[v][row], multiply_quads(splat_lane(rows[row] + k), weights));
        }
      }
    }
    int32_t* const result = tile.sums;
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        store_sums(sums[v][row], result + row * kPanel + v * kLanes);
      }
    }
  }
}

// Turns the sums of one vector of columns into results. The loops work on copies, since a store of
// bytes could be taken to change the product.
template <class Lanes>
HWY_INLINE void finish(const IntegerProduct& product, Lanes lanes, Range rows, int64_t column,
                       const int32_t* sums) {
  Integers offsets = hn::Zero(kIntegerTag);
  if (product.zero_point != 0) {
    offsets = splat_integer(-product.zero_point) * load_integers(Whole{}, product.b.sums + column);
  }
  if (product.offsets != nullptr) offsets += load_integers(lanes, product.offsets + column);
  const auto each_row = [&, stride = product.c_stride](const auto store) SPRAT_LAMBDA {
    for (int64_t i = 0, at = rows.begin * stride + column; i < rows.size(); ++i, at += stride) {
      store(load_integers(Whole{}, sums + i * kPanel) + offsets, at);
    }
  };
  auto* const floats = static_cast<float*>(product.c);
  const RowOperand scales = product.scales;
  if (scales.data == nullptr) {
    return each_row([=](Integers sum, int64_t at)
                        SPRAT_LAMBDA { lanes.store(hn::BitCast(kTag, sum), floats + at); });
  }
  const Epilogue epilogue = product.epilogue;
  const Vector scale = scales.step == 0 ? splat(*scales.data) : lanes.load(scales.data + column);
  const Vector bias = bias_at(epilogue, lanes, column);
  // Rounding twice gives the bits of the nodes that this stands for.
  const auto rescaled = [=](Integers sum)
                            SPRAT_LAMBDA { return hn::ConvertTo(kTag, sum) * scale + bias; };
  if (product.quantised == nullptr) {
    return each_row([=](Integers sum, int64_t at)
                        SPRAT_LAMBDA { store_result(epilogue, lanes, rescaled(sum), floats, at); });
  }
  auto* const bytes = static_cast<uint8_t*>(product.c);
  const Quantiser quantiser(*product.quantised);
  if (epilogue.residual == nullptr && epilogue.activation.kind == Activation::Kind::kNone) {
    const int64_t stride = product.c_stride;
    for (; std::is_same_v<Lanes, Whole> && rows.size() >= 4; rows.begin += 4, sums += 4 * kPanel) {
      std::array<uint8_t, 4 * kLanes> four;
      quantiser.store_four(
          [&](int i) SPRAT_LAMBDA {
            return rescaled(load_integers(Whole{}, sums + i * kPanel) + offsets);
          },
          four.data());
      SPRAT_UNROLL for (int i = 0; i < 4; ++i) {
        std::memcpy(bytes + (rows.begin + i) * stride + column, &four[i * kLanes], kLanes);
      }
    }
  }
  each_row([=](Integers sum, int64_t at) SPRAT_LAMBDA {
    Vector result = rescaled(sum);
    if (epilogue.residual != nullptr) result += lanes.load(epilogue.residual + at);
    store_bytes(lanes, quantiser(clamped(result, epilogue.activation)), bytes + at);
  });
}

void multiply_rows(const IntegerProduct& product, Range rows) {
  static constexpr std::array kByHeight{sum_tiles<1>, sum_tiles<2>, sum_tiles<3>};
  const int64_t turns = divide_up<int64_t>(rows.size(), kQuadTileRows) * product.depth / kOctet;
  HWY_ALIGN int32_t sums[kStripRows * kPanel];
  QuadStrips b = product.b;
  for (int64_t column = 0; column < product.columns; column += kPanel, b.starts += kPanelVectors) {
    const int64_t bytes = (b.starts[kPanelVectors] - b.starts[0]) * kStepBytes;
    Tile tile{product.a + rows.begin * product.depth,           product.depth,          b, sums,
              b.weights + b.starts[kPanelVectors] * kStepBytes, divide_up(bytes, turns)};
    sum_tiles<kQuadTileRows>(tile, rows.size() / kQuadTileRows);
    if (const int64_t left = rows.size() % kQuadTileRows) kByHeight[left - 1](tile, 1);
    rescale(product, rows, column, sums);
  }
}

}  // namespace

void rescale(const IntegerProduct& product, Range rows, int64_t column, const int32_t* sums) {
  const int64_t width = std::min(kPanel, product.columns - column);
  for_vectors(width, [&](auto lanes, int64_t i)
                         SPRAT_LAMBDA { finish(product, lanes, rows, column + i, sums + i); });
}

void multiply_integers(const IntegerProduct& product) {
  for (int64_t row = 0; row < product.rows; row += kStripRows) {
    const Range rows{row, std::min(product.rows, row + kStripRows)};
    multiply_rows(product, rows);
    if (product.quantised != nullptr) continue;
    finish_activation(product.epilogue.activation,
                      static_cast<float*>(product.c) + row * product.c_stride, rows.size(),
                      product.columns, product.c_stride);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
