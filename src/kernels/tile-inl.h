// A product's tile of sums in registers, and its way back to memory.
#if defined(SPRAT_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_TILE_INL_H
#undef SPRAT_KERNELS_TILE_INL_H
#else
#define SPRAT_KERNELS_TILE_INL_H
#endif

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

inline constexpr int64_t kLineBytes = 64;

// One slice of the depth, for a strip of columns and some rows.
struct Strip {
  const float* a;
  int64_t a_stride;
  const float* b;
  int64_t panel_stride;
  int64_t depth;
  bool adds_to_c;  // Whether c holds the sum of the slices before.
  const float* scales;
  const float* bias;
  const float* residual;
  float* c;
  int64_t c_stride;
  Activation bounds;

  // Weights come from memory, so each tile fetches its share of the next strip's.
  const char* ahead = nullptr;
  int64_t ahead_step = 0;
};

template <int kRows, int kVectors, class Body>
HWY_INLINE void for_each_sum(Vector (&sums)[kRows][kVectors], const Body& body) {
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    SPRAT_UNROLL for (int v = 0; v < kVectors; ++v) body(sums[row][v], row, v * kLanes);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void clear(Vector (&sums)[kRows][kVectors]) {
  for_each_sum(sums,
               [](Vector& sum, int /*row*/, int64_t /*column*/) SPRAT_LAMBDA { sum = zeros(); });
}

// Keeps x86's compilers from loading x again as part of each instruction that uses it.
HWY_INLINE Vector in_register(Vector x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  asm("" : "+v"(x.raw));
#endif
  return x;
}

// The product's columns from `column` on, over one slice of its depth.
HWY_INLINE Strip strip_of(const Product& product, Range slice, int64_t column) {
  const bool is_last = slice.end == product.depth;
  const int64_t packed_depth = std::max(product.depth, product.packed_depth);
  const Epilogue here = is_last ? product.epilogue.at(column, column) : Epilogue{};
  return {.a = product.a + slice.begin,
          .a_stride = product.a_stride,
          .b = product.panels + column * packed_depth + slice.begin * kPanel,
          .panel_stride = packed_depth * kPanel,
          .depth = slice.size(),
          .adds_to_c = slice.begin > 0,
          .scales = is_last && product.scales != nullptr ? product.scales + column : nullptr,
          .bias = here.bias,
          .residual = here.residual,
          .c = product.c + column,
          .c_stride = product.c_stride,
          .bounds = here.activation};
}

// Takes the line from any other core. GCC would emit a plain fetch, since some of the CPUs that it
// aims at ignore this instruction.
HWY_INLINE void fetch_to_write(const float* place) {
#if HWY_ARCH_X86_64
  asm volatile("prefetchw (%0)" : : "r"(place));
#else
  __builtin_prefetch(place, 1);
#endif
}

// A tile's rows lie too far apart for the core to fetch them by itself, and it would wait for them
// when the sums are done.
template <int kRows, int kVectors>
HWY_INLINE void fetch_tile(const Strip& strip) {
  SPRAT_UNROLL for (int row = 0; row < kRows; ++row) {
    SPRAT_UNROLL for (int64_t at = 0; at < kVectors * kLanes; at += kLineBytes / sizeof(float)) {
      fetch_to_write(strip.c + row * strip.c_stride + at);
      if (strip.residual != nullptr) __builtin_prefetch(strip.residual + row * strip.c_stride + at);
    }
  }
}

// Stores a tile, and leaves the strip at the row after it.
template <int kRows, int kVectors>
HWY_INLINE void finish_tile(Strip& strip, Vector (&sums)[kRows][kVectors]) {
  const int64_t c_stride = strip.c_stride;
  const auto add = [&](const float* terms, int64_t stride) SPRAT_LAMBDA {
    for_each_sum(sums, [&](Vector& sum, int row, int64_t column)
                           SPRAT_LAMBDA { sum += Whole::load(terms + row * stride + column); });
  };
  if (strip.adds_to_c) add(strip.c, c_stride);
  if (const float* scales = strip.scales) {
    for_each_sum(sums, [&](Vector& sum, int /*row*/, int64_t column)
                           SPRAT_LAMBDA { sum *= Whole::load(scales + column); });
  }
  if (strip.bias != nullptr) add(strip.bias, 0);
  if (strip.residual != nullptr) {
    add(strip.residual, c_stride);
    strip.residual += kRows * c_stride;
  }
  if (strip.bounds.kind == Activation::Kind::kClamp) {
    const Vector low = splat(strip.bounds.alpha);
    const Vector high = splat(strip.bounds.beta);
    for_each_sum(sums, [&](Vector& sum, int /*row*/, int64_t /*column*/)
                           SPRAT_LAMBDA { sum = clamp(sum, low, high); });
  }
  float* c = strip.c;
  for_each_sum(sums, [&](Vector& sum, int row, int64_t column)
                         SPRAT_LAMBDA { Whole::store(sum, c + row * c_stride + column); });
  strip.a += kRows * strip.a_stride;
  strip.c += kRows * c_stride;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
