// The matrix product that skips a's zeros, of which a ReLU leaves many.
//
// Two rows go together, since neighbouring pixels have most of their zeros in common. So few rows
// need a weight for every other multiplication, which only the first-level cache can keep up with.
// The weights are therefore taken in small patches, and each patch meets all the rows.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply_sparse.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// As many sums as a direct tile has.
constexpr int kStripPanels = kTileRows / kSparseRows;

// On AVX2 a patch then takes 12 KB, so that the next can be fetched beside it.
constexpr int64_t kPatchDepth = kLanes > 8 ? kSparseDepth / 2 : kSparseDepth;

// One patch's part of a tile's rows.
constexpr int64_t kPartFloats = kSparseRows * kPatchDepth;

// Copies a part, and returns a bit for each column in which some row is not zero.
template <int kRows>
HWY_INLINE uint64_t copy_part(const float* a, int64_t stride, int64_t depth, float* part) {
  const auto copy = [&](auto lanes, int64_t k) SPRAT_LAMBDA {
    Vector any = zeros();
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
      const Vector x = lanes.load(a + row * stride + k);
      Whole::store(x, part + row * kPatchDepth + k);
      any = hn::Or(any, x);
    }
    uint64_t bits = 0;
    hn::StoreMaskBits(kTag, hn::Eq(any, zeros()), reinterpret_cast<uint8_t*>(&bits));
    return (bits ^ ((1 << kLanes) - 1)) << k;
  };
  uint64_t bits = 0;
  if (depth >= kPatchDepth) {
    _Pragma("GCC unroll 8") for (int64_t k = 0; k < kPatchDepth; k += kLanes) {
      bits |= copy(Whole{}, k);
    }
  } else {
    for_vectors(depth, [&](auto lanes, int64_t k) SPRAT_LAMBDA { bits |= copy(lanes, k); });
  }
  return bits;
}

// a's parts and their bits, each as [patch][tile], which is the order in which they are read.
struct Parts {
  const float* floats;
  const uint64_t* bits;
};

Parts copy_parts(const Product& product, int64_t patches, int64_t tiles, float* floats) {
  auto* bits = reinterpret_cast<uint64_t*>(floats + patches * tiles * kPartFloats);
  for (int64_t row = 0; row < product.rows; row += kSparseRows) {
    const float* a = product.a + row * product.a_stride;
    for (int64_t k = 0, at = row / kSparseRows; k < product.depth; k += kPatchDepth, at += tiles) {
      float* part = floats + at * kPartFloats;
      bits[at] = row + 1 < product.rows
                     ? copy_part<kSparseRows>(a + k, product.a_stride, product.depth - k, part)
                     : copy_part<1>(a + k, product.a_stride, product.depth - k, part);
    }
  }
  return {floats, bits};
}

template <int kRows, int kVectors>
HWY_INLINE void multiply_part(Strip& strip, const float* part, uint64_t bits) {
  Vector sums[kRows][kVectors];
  clear(sums);
  for (; bits != 0; bits &= bits - 1) {
    const int64_t k = std::countr_zero(bits);
    Vector x[kRows];
    SPRAT_UNROLL for (int row = 0; row < kRows; ++row) x[row] = splat(part[row * kPatchDepth + k]);
    const float* b = strip.b + k * kPanel;
    // Otherwise GCC works out each panel's address afresh, and a core cannot issue that much.
    asm("" : "+r"(b));
    SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector weights = in_register(
          Whole::load(b + v / kPanelVectors * strip.panel_stride + v % kPanelVectors * kLanes));
      SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
        sums[row][v] = hn::MulAdd(x[row], weights, sums[row][v]);
      }
    }
  }
  finish_tile(strip, sums);
}

template <int kPanels>
HWY_NOINLINE void multiply_patch(Strip strip, Parts parts, int64_t rows) {
  constexpr int kVectors = kPanels * kPanelVectors;
  for (; rows >= kSparseRows; rows -= kSparseRows, parts.floats += kPartFloats, ++parts.bits) {
    for (int64_t bytes = 0; bytes < strip.ahead_step; bytes += kLineBytes) {
      SPRAT_UNROLL for (int i = 0; i < kPanels; ++i) {
        __builtin_prefetch(strip.ahead + bytes + i * strip.panel_stride * sizeof(float), 0, 2);
      }
    }
    strip.ahead += strip.ahead_step;
    multiply_part<kSparseRows, kVectors>(strip, parts.floats, *parts.bits);
  }
  if (rows > 0) multiply_part<1, kVectors>(strip, parts.floats, *parts.bits);
}

}  // namespace

void multiply_sparse(const Product& product, float* scratch) {
  static constexpr std::array kByPanels{multiply_patch<1>, multiply_patch<2>,
                                        multiply_patch<kStripPanels>};
  if (product.rows == 0) return;
  const int64_t patches = divide_up(product.depth, kPatchDepth);
  const int64_t tiles = divide_up(product.rows, kSparseRows);
  const Parts parts = copy_parts(product, patches, tiles, scratch);
  const int64_t ahead_step = round_up(
      divide_up<int64_t>(kPatchDepth * kPanel * sizeof(float), std::max<int64_t>(tiles - 1, 1)),
      kLineBytes);
  int64_t column = 0;
  // Strips are of nearly one width, since a narrow one has too few sums to hide their latency.
  for (int64_t left = product.columns / kPanel, panels = 0; left > 0; left -= panels) {
    panels = divide_up(left, divide_up<int64_t>(left, kStripPanels));
    for (int64_t patch = 0; patch < patches; ++patch) {
      const int64_t k = patch * kPatchDepth;
      Strip strip = strip_of(product, {k, std::min(product.depth, k + kPatchDepth)}, column);
      strip.ahead = reinterpret_cast<const char*>(
          patch + 1 < patches ? strip.b + kPatchDepth * kPanel
                              : strip.b - k * kPanel + panels * strip.panel_stride);
      strip.ahead_step = ahead_step;
      kByPanels[panels - 1](
          strip, {parts.floats + patch * tiles * kPartFloats, parts.bits + patch * tiles},
          product.rows);
    }
    column += panels * kPanel;
  }
  finish_activation(product.epilogue.activation, product.c, product.rows, column, product.c_stride);
  if (column < product.columns) multiply(product.from(column));
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
