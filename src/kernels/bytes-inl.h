// Vectors of 32-bit integers, and their ways to and from bytes. The one place for raw intrinsics.
#if defined(SPRAT_KERNELS_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_BYTES_INL_H
#undef SPRAT_KERNELS_BYTES_INL_H
#else
#define SPRAT_KERNELS_BYTES_INL_H
#endif

#include <cstring>

#include "kernels/quantised.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

MultiplyIntegers multiply_integers;
Quantise quantise;
Dequantise dequantise;
AddBytes add_bytes;
FindExtremes extremes;
DecodePanel decode_panel;
MultiplyCoded multiply_coded;

inline constexpr hn::ScalableTag<int32_t> kIntegerTag;
using Integers = hn::Vec<hn::ScalableTag<int32_t>>;

HWY_INLINE Integers splat_integer(int32_t x) { return hn::Set(kIntegerTag, x); }

// T is int32_t, or a narrower type that is widened.
template <class T>
HWY_INLINE Integers load_integers(Whole /*lanes*/, const T* from) {
  const auto given = hn::LoadU(hn::Rebind<T, hn::ScalableTag<int32_t>>(), from);
  if constexpr (sizeof(T) == sizeof(int32_t)) {
    return given;
  } else {
    return hn::PromoteTo(kIntegerTag, given);
  }
}

template <class T>
HWY_NOINLINE Integers load_integers(Part part, const T* from) {
  std::array<T, kLanes> lanes{};
  std::copy_n(from, part.count, lanes.data());
  return load_integers(Whole{}, lanes.data());
}

// Stores the low byte of each lane.
HWY_INLINE void store_bytes(Whole /*lanes*/, Integers x, uint8_t* to) {
  const hn::Rebind<uint8_t, hn::ScalableTag<int32_t>> tag;
  hn::StoreU(hn::TruncateTo(tag, hn::BitCast(hn::ScalableTag<uint32_t>(), x)), tag, to);
}

HWY_INLINE void store_bytes(Part part, Integers x, uint8_t* to) {
  std::array<uint8_t, kLanes> lanes;
  store_bytes(Whole{}, x, lanes.data());
  std::copy_n(lanes.data(), part.count, to);
}

HWY_INLINE Vector clamped(Vector x, const Activation& bounds) {
  return bounds.kind == Activation::Kind::kClamp ? clamp(x, splat(bounds.alpha), splat(bounds.beta))
                                                 : x;
}

// Leaves the result in the low byte of each lane.
class Quantiser {
 public:
  HWY_INLINE explicit Quantiser(const ByteScale& scale)
      : scale_(splat(scale.scale)),
        low_(splat(static_cast<float>(-scale.unsigned_zero_point()))),
        high_(splat(static_cast<float>(255 - scale.unsigned_zero_point()))),
        zero_point_(splat_integer(scale.zero_point)) {}

  // A product with the reciprocal would round some halves the other way.
  HWY_INLINE Integers operator()(Vector x) const {
    // Floats of this size are 1 apart, so a sum with it has the rounded number in its low bits.
    constexpr float kRounder = 3 << 22;
    return hn::BitCast(kIntegerTag, hn::Min(bounded_below(x / scale_), high_) + splat(kRounder)) +
           zero_point_;
  }

 private:
  // NaN gives the bound, as x86's maximum does unasked.
  HWY_INLINE Vector bounded_below(Vector x) const {
    if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return hn::Max(x, low_);
    return hn::IfThenElse(hn::Gt(x, low_), x, low_);
  }

  Vector scale_;
  Vector low_;
  Vector high_;
  Integers zero_point_;
};

class Dequantiser {
 public:
  HWY_INLINE explicit Dequantiser(const ByteScale& scale)
      : scale_(splat(scale.scale)),
        zero_point_(splat_integer(scale.unsigned_zero_point())),
        flip_(splat_integer(scale.flip())) {}

  HWY_INLINE Vector operator()(Integers bytes) const {
    return hn::ConvertTo(kTag, hn::Xor(bytes, flip_) - zero_point_) * scale_;
  }

 private:
  Vector scale_;
  Integers zero_point_;
  Integers flip_;
};

// A tile's running sums. Highway's integer vectors on x86 are of 64-bit lanes beneath, and GCC
// would carry each sum round the loop in both forms, which the registers cannot hold.
using Sums = uint32_t __attribute__((vector_size(kLanes * sizeof(uint32_t))));

HWY_INLINE void add_to(Sums& sums, Integers terms) {
  Sums same;
  std::memcpy(&same, &terms, sizeof(same));
  sums += same;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  // Integer sums may be regrouped, which would need more registers too.
  asm("" : "+v"(sums));
#endif
}

HWY_INLINE Integers load_quads(const int8_t* from) {
  Integers quads;
  std::memcpy(&quads.raw, from, kLanes * kQuad);
  return quads;
}

// Each lane of `a` holds four uint8 and each lane of `b` four int8. Gives the sum of their
// products.
HWY_INLINE Integers multiply_quads(Integers a, Integers b) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_madd_epi16(_mm256_maddubs_epi16(a.raw, b.raw), _mm256_set1_epi16(1))};
#elif HWY_TARGET == HWY_SCALAR
  int32_t sum = 0;
  SPRAT_UNROLL for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<uint8_t>(a.raw >> shift) * static_cast<int8_t>(b.raw >> shift);
  }
  return splat_integer(sum);
#else
  const hn::ScalableTag<int16_t> words;
  const auto left = hn::BitCast(hn::ScalableTag<uint16_t>(), a);
  const auto right = hn::BitCast(words, b);
  Integers second = hn::Zero(kIntegerTag);
  Integers first = hn::ReorderWidenMulAccumulate(
      kIntegerTag, hn::And(hn::BitCast(words, a), hn::Set(words, 0xFF)),
      hn::ShiftRight<8>(hn::ShiftLeft<8>(right)), hn::Zero(kIntegerTag), second);
  first = hn::ReorderWidenMulAccumulate(kIntegerTag, hn::BitCast(words, hn::ShiftRight<8>(left)),
                                        hn::ShiftRight<8>(right), first, second);
  return hn::RearrangeToOddPlusEven(first, second);
#endif
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
