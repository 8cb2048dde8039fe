// The vector type, and what Highway 1.0.3 lacks or leaves to the target.
#if defined(SPRAT_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_VECTOR_INL_H
#undef SPRAT_KERNELS_VECTOR_INL_H
#else
#define SPRAT_KERNELS_VECTOR_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/list-inl.h"

#ifndef SPRAT_UNROLL
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define SPRAT_UNROLL _Pragma("GCC unroll 32")
#define SPRAT_LAMBDA HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
inline constexpr int64_t kLanes = hn::MaxLanes(kTag);

inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;

// Three quarters of the registers hold a product's sums.
inline constexpr int kPanelVectors = kRegisters * 3 / 4 / kTileRows;
inline constexpr int64_t kPanel = kPanelVectors * kLanes;

HWY_INLINE Vector splat(float x) { return hn::Set(kTag, x); }
HWY_INLINE Vector zeros() { return hn::Zero(kTag); }
HWY_INLINE float sum_of(Vector x) { return hn::GetLane(hn::SumOfLanes(kTag, x)); }

// A NaN in x stays. x86 gives its second operand then, while other targets may give the number.
HWY_INLINE Vector at_least(Vector x, Vector bound) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return hn::Max(bound, x);
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
}

HWY_INLINE Vector at_most(Vector x, Vector bound) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return hn::Min(bound, x);
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
}

HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  return at_most(at_least(x, low), high);
}

// Loads and stores of a whole vector, and of the first few lanes. A loop's body takes either, so
// that its tail is the same code and gives the same bits.
struct Whole {
  static HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }
  static HWY_INLINE void store(Vector x, float* to) { hn::StoreU(x, kTag, to); }
  static HWY_INLINE Vector keep(Vector x, Vector /*otherwise*/) { return x; }
};

struct Part {
  int64_t count;

  HWY_NOINLINE Vector load(const float* from) const {
    std::array<float, kLanes> lanes{};
    std::copy_n(from, count, lanes.data());
    return Whole::load(lanes.data());
  }

  HWY_NOINLINE void store(Vector x, float* to) const {
    std::array<float, kLanes> lanes;
    Whole::store(x, lanes.data());
    std::copy_n(lanes.data(), count, to);
  }

  // x in the lanes that count.
  HWY_INLINE Vector keep(Vector x, Vector otherwise) const {
    return hn::IfThenElse(hn::FirstN(kTag, count), x, otherwise);
  }
};

// Calls body(lanes, index) for each vector of a row, with a Whole, and a Part for the tail.
template <class Body>
HWY_INLINE void for_vectors(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(Whole{}, index);
  if (index < count) body(Part{count - index}, index);
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
