// The exact product of bytes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_integers.cpp"
#include <hwy/foreach_target.h>

#include <bit>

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
template <int kRows, bool kIsBounded>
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
      if constexpr (!kIsBounded) {
        _Pragma("GCC unroll 1") for (int64_t quad = k; quad < k + kOctet; quad += kQuad) {
          SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
            const Integers weights = load_lanes(strips[v] + quad * kLanes);
            SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
              add_to(sums[v][row], multiply_any_quads(splat_lane(rows[row] + quad), weights));
            }
          }
        }
        continue;
      }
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

template <bool kIsBounded>
void sum_panel(Tile tile, int64_t rows) {
  static constexpr std::array kByHeight{sum_tiles<1, kIsBounded>, sum_tiles<2, kIsBounded>,
                                        sum_tiles<3, kIsBounded>};
  sum_tiles<kQuadTileRows, kIsBounded>(tile, rows / kQuadTileRows);
  if (const int64_t left = rows % kQuadTileRows) kByHeight[left - 1](tile, 1);
}

// The octets of some rows in which a sum in 16 bits has inputs above kMostInputSum.
class LargeOctets {
 public:
  // Returns whether they are so few that mending their sums is quicker than multiplying in 32 bits.
  bool find(const uint8_t* a, int64_t rows, int64_t depth) {
    const int64_t most = std::min<int64_t>(kMostCount, rows * depth / kOctet / 5);
    for (int64_t at = 0; at < rows * depth; at += kRunBytes) {
      const int64_t bytes = std::min(kRunBytes, rows * depth - at);
      for (uint64_t bits = bytes == kRunBytes ? large_in(a + at) : ~(~uint64_t{0} << bytes / kQuad);
           (bits &= 0x5555) != 0; bits &= bits - 1) {
        if (count_ == most) return false;
        const int64_t place = at + std::countr_zero(bits) * kQuad;
        octets_[count_++] = {static_cast<int32_t>(place / depth),
                             static_cast<int32_t>(place % depth)};
      }
    }
    return true;
  }

  // Puts the true products in place of those that sum_tiles has added.
  void mend(const Tile& tile) const {
    for (const auto [row, k] : std::span(octets_).first(count_)) {
      const Integers low = splat_lane(tile.a + row * tile.depth + k);
      const Integers high = splat_lane(tile.a + row * tile.depth + k + kQuad);
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const int8_t* weights = tile.b.weights + tile.b.starts[v] * kStepBytes + k * kLanes;
        const Integers first = load_lanes(weights);
        const Integers second = load_lanes(weights + kStepBytes);
        int32_t* sums = tile.sums + row * kPanel + v * kLanes;
        hn::StoreU(load_lanes(sums) - multiply_octets(low, first, high, second) +
                       multiply_any_quads(low, first) + multiply_any_quads(high, second),
                   kIntegerTag, sums);
      }
    }
  }

 private:
  static constexpr int64_t kMostCount = 2048;
  static constexpr int64_t kRunBytes = kLanes * kQuad;

  // A bit for each quad, set if its octet is large.
  static HWY_INLINE uint64_t large_in([[maybe_unused]] const uint8_t* run) {
    uint64_t bits = 0;
#if HWY_TARGET != HWY_SCALAR
    const Integers bytes = load_lanes(run);
    const Integers low = splat_integer(0x00FF00FF);
    const Integers pairs = hn::And(bytes, low) + hn::And(hn::ShiftRight<8>(bytes), low);
    const Integers excess =
        hn::And(pairs + hn::Shuffle2301(pairs), splat_integer(~(kMostInputSum * 0x10001)));
    hn::StoreMaskBits(kIntegerTag, hn::Gt(excess, hn::Zero(kIntegerTag)),
                      reinterpret_cast<uint8_t*>(&bits));
#endif
    return bits;
  }

  struct Octet {
    int32_t row;
    int32_t k;
  };

  std::array<Octet, kMostCount> octets_;
  int64_t count_ = 0;
};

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
  const uint8_t* a = product.a + rows.begin * product.depth;
  LargeOctets large;
  const bool is_bounded = !kSumsIn16Bits || product.b.bounded == Bounded::kWeights ||
                          large.find(a, rows.size(), product.depth);
  const int64_t turns = divide_up<int64_t>(rows.size(), kQuadTileRows) * product.depth / kOctet;
  HWY_ALIGN int32_t sums[kStripRows * kPanel];
  QuadStrips b = product.b;
  for (int64_t column = 0; column < product.columns; column += kPanel, b.starts += kPanelVectors) {
    const int64_t bytes = (b.starts[kPanelVectors] - b.starts[0]) * kStepBytes;
    const Tile tile{a,
                    product.depth,
                    b,
                    sums,
                    b.weights + b.starts[kPanelVectors] * kStepBytes,
                    divide_up(bytes, turns)};
    if (is_bounded) {
      sum_panel<true>(tile, rows.size());
      large.mend(tile);
    } else if constexpr (kSumsIn16Bits) {
      sum_panel<false>(tile, rows.size());
    }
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
