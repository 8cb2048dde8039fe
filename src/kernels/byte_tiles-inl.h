// The sums of a product of bytes, a tile at a time.
#if defined(SPRAT_KERNELS_BYTE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_BYTE_TILES_INL_H
#undef SPRAT_KERNELS_BYTE_TILES_INL_H
#else
#define SPRAT_KERNELS_BYTE_TILES_INL_H
#endif

#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

// Four rows keep AVX2's multipliers as busy as six, and leave registers for the other operands.
inline constexpr int kQuadTileRows = 4;

// Rows whose sums are gathered before they are rescaled; they stay in the first-level cache.
inline constexpr int64_t kStripRows = 8 * kTileRows;

inline constexpr int64_t kStepBytes = kLanes * kQuad;

// How a product's inputs meet its weights.
enum class Form {
  kAsGiven,
  kCentred,  // As int8, less their zero point. The weights are then the uint8, and 128 too large.
  kSigned,   // As int8, less 128, for Arm's dot products.
};

// Some rows of a panel.
struct Tile {
  const uint8_t* a;
  int64_t depth;
  QuadStrips b;   // From the panel's first strip.
  int32_t* sums;  // [row][kPanel]

  // Weights come from memory, so each tile fetches its share of the next panel's.
  const int8_t* ahead;
  int64_t ahead_step;

  // For Form::kCentred: what each row's sums start from.
  const int32_t* origins = nullptr;
};

template <Form kForm>
HWY_INLINE void add_quad(Sums& sums, Integers a, Integers b) {
  if constexpr (kForm == Form::kSigned) {
    add_dot_products(sums, a, b);
  } else {
    add_to(sums, multiply_quads(a, b));
  }
}

// With kJoins, the two quads share their sums in 16 bits.
template <Form kForm, bool kJoins, int kRows>
HWY_INLINE void add_octet(Sums (&sums)[kPanelVectors][kRows], const uint8_t* const (&rows)[kRows],
                          const int8_t* const (&strips)[kPanelVectors], int64_t k) {
  const Integers flip =
      splat_integer(kForm == Form::kCentred ? static_cast<int32_t>(0x80808080) : 0);
  Integers first[kPanelVectors];
  Integers second[kPanelVectors];
  SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    first[v] = hn::Xor(load_lanes(strips[v] + k * kLanes), flip);
    second[v] = hn::Xor(load_lanes(strips[v] + k * kLanes + kStepBytes), flip);
  }
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    const Integers low = splat_lane(rows[row] + k);
    const Integers high = splat_lane(rows[row] + k + kQuad);
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const bool swaps = kForm == Form::kCentred;
      const Integers a[] = {swaps ? first[v] : low, swaps ? second[v] : high};
      const Integers b[] = {swaps ? low : first[v], swaps ? high : second[v]};
      if constexpr (kJoins) {
        add_to(sums[v][row], multiply_octets(a[0], b[0], a[1], b[1]));
      } else {
        add_quad<kForm>(sums[v][row], a[0], b[0]);
        add_quad<kForm>(sums[v][row], a[1], b[1]);
      }
    }
  }
}

// Computes `count` tiles down the panel, and leaves `tile` at the row after them. Further steps
// read the inputs from `given`.
template <Form kForm, bool kJoins, int kRows>
HWY_NOINLINE void sum_tiles(Tile& tile, const uint8_t*& given, int64_t count) {
  const int64_t depth = tile.depth;
  const int64_t ahead_step = tile.ahead_step;
  const int64_t* starts = tile.b.starts;
  for (; count > 0;
       --count, tile.a += kRows * depth, given += kRows * depth, tile.sums += kRows * kPanel) {
    Sums sums[kPanelVectors][kRows];
    const int8_t* strips[kPanelVectors];
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      strips[v] = tile.b.weights + starts[v] * kStepBytes;
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        sums[v][row] =
            Sums{} + static_cast<uint32_t>(kForm == Form::kCentred ? tile.origins[row] : 0);
      }
    }
    if constexpr (kForm == Form::kCentred) tile.origins += kRows;
    const uint8_t* rows[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = tile.a + row * depth;
    const int8_t* ahead = tile.ahead;
    for (int64_t k = 0; k < depth; k += kOctet) {
      __builtin_prefetch(ahead += ahead_step, 0, 2);
      add_octet<kForm, kJoins>(sums, rows, strips, k);
    }
    tile.ahead = ahead;
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      for (int64_t step = starts[v] + depth / kQuad; step < starts[v + 1]; ++step) {
        const Integers weights = load_lanes(tile.b.weights + step * kStepBytes);
        const uint8_t* quad = given + tile.b.rows[step];
        SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
          add_quad<kForm>(sums[v][row], splat_lane(quad + row * depth), weights);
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

template <Form kForm, bool kJoins>
void sum_panel(Tile tile, const uint8_t* given, int64_t rows) {
  static constexpr std::array kByHeight{sum_tiles<kForm, kJoins, 1>, sum_tiles<kForm, kJoins, 2>,
                                        sum_tiles<kForm, kJoins, 3>};
  sum_tiles<kForm, kJoins, kQuadTileRows>(tile, given, rows / kQuadTileRows);
  if (const int64_t left = rows % kQuadTileRows) kByHeight[left - 1](tile, given, 1);
}

template <int kRows>
void sum_words(const int16_t* a, int64_t depth, const int16_t* b, int32_t* result,
               const char* ahead, int64_t ahead_step) {
  Sums sums[kRows][kPanelVectors];
  SPRAT_UNROLL for (auto& row : sums) { SPRAT_UNROLL for (Sums& sum : row) sum = Sums{}; }
  for (const int16_t* end = a + depth; a != end; a += kOctet) {
    SPRAT_UNROLL for (int64_t k = 0; k < kOctet; k += 2, b += 2 * kPanel) {
      __builtin_prefetch(ahead += ahead_step, 0, 2);
      Integers weights[kPanelVectors];
      SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) weights[v] =
          load_lanes(b + 2 * v * kLanes);
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        const Integers pair = splat_lane(a + row * depth + k);
        SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          add_to(sums[row][v], multiply_pairs(pair, weights[v]));
        }
      }
    }
  }
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      store_sums(sums[row][v], result + row * kPanel + v * kLanes);
    }
  }
}

// A panel of a product of int16, in whole octets, whose weights are [depth / 2][column][2].
// Meanwhile fetches `ahead_bytes` from `ahead`.
inline void multiply_words(const int16_t* a, int64_t rows, int64_t depth, const int16_t* b,
                           int32_t* sums, const void* ahead, int64_t ahead_bytes) {
  static constexpr std::array kByHeight{sum_words<1>, sum_words<2>, sum_words<3>,
                                        sum_words<kQuadTileRows>};
  const int64_t step = divide_up(ahead_bytes, divide_up<int64_t>(rows, kQuadTileRows) * depth / 2);
  for (int64_t row = 0; row < rows; row += kQuadTileRows) {
    kByHeight[std::min<int64_t>(kQuadTileRows, rows - row) - 1](
        a + row * depth, depth, b, sums + row * kPanel,
        static_cast<const char*>(ahead) + row / kQuadTileRows * depth / 2 * step, step);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
