// Vectors of 32-bit integers, and their ways to and from bytes. The one place for raw intrinsics.
#if defined(SPRAT_KERNELS_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPRAT_KERNELS_BYTES_INL_H
#undef SPRAT_KERNELS_BYTES_INL_H
#else
#define SPRAT_KERNELS_BYTES_INL_H
#endif

#include <cstring>
#include <limits>

#include "kernels/quantised.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

MultiplyIntegers multiply_integers;
Rescale rescale;
ConvolveBytes convolve_bytes;
Quantise quantise;
Dequantise dequantise;
CombineBytes combine_bytes;
SumBytes sum_bytes;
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

// For a factor that has overflowed, since zero times infinity is NaN.
HWY_INLINE Vector keep_finite(Vector x) {
  constexpr float kMost = std::numeric_limits<float>::max();
  return clamp(x, splat(-kMost), splat(kMost));
}

// Takes numbers that are already divided by the scale. Leaves each result in its lane's low byte.
class Quantiser {
 public:
  HWY_INLINE explicit Quantiser(const ByteScale& scale)
      : low_(splat(static_cast<float>(-scale.unsigned_zero_point()))),
        high_(splat(static_cast<float>(255 - scale.unsigned_zero_point()))),
        zero_point_(splat_integer(scale.zero_point)),
        unsigned_zero_point_(static_cast<int16_t>(scale.unsigned_zero_point())),
        flip_(static_cast<char>(scale.flip())) {}

  HWY_INLINE Integers operator()(Vector x) const {
    // Floats of this size are 1 apart, so a sum with it has the rounded number in its low bits.
    constexpr float kRounder = 3 << 22;
    return hn::BitCast(kIntegerTag, hn::Min(bounded_below(x), high_) + splat(kRounder)) +
           zero_point_;
  }

  // Stores number(0) to number(3), one after another.
  template <class Number>
  HWY_INLINE void store_four(const Number& number, uint8_t* to) const {
#if HWY_TARGET == HWY_AVX2
    // Packing saturates, and a conversion turns NaN into the least integer.
    const auto rounded = [&](int i) SPRAT_LAMBDA {
      return _mm256_cvtps_epi32(at_most(number(i), high_).raw);
    };
    const auto words = [&](int i) SPRAT_LAMBDA {
      return _mm256_adds_epi16(_mm256_packs_epi32(rounded(i), rounded(i + 1)),
                               _mm256_set1_epi16(unsigned_zero_point_));
    };
    const __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(words(0), words(2)),
                                                      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_xor_si256(bytes, _mm256_set1_epi8(flip_)));
#else
    SPRAT_UNROLL for (int i = 0; i < 4; ++i)
        store_bytes(Whole{}, (*this)(number(i)), to + i * kLanes);
#endif
  }

  // Stores number(lanes, index) for each vector of a row.
  template <class Number>
  HWY_INLINE void store_row(int64_t count, const Number& number, uint8_t* y) const {
    int64_t done = 0;
    for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
      store_four([&](int i) SPRAT_LAMBDA { return number(Whole{}, done + i * kLanes); }, y + done);
    }
    for_vectors(count - done, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      store_bytes(lanes, (*this)(number(lanes, done + i)), y + done + i);
    });
  }

 private:
  // NaN gives the bound, as x86's maximum does unasked.
  HWY_INLINE Vector bounded_below(Vector x) const {
    if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return hn::Max(x, low_);
    return hn::IfThenElse(hn::Gt(x, low_), x, low_);
  }

  Vector low_;
  Vector high_;
  Integers zero_point_;
  int16_t unsigned_zero_point_;
  char flip_;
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

HWY_INLINE Integers load_lanes(const void* from) {
  Integers lanes;
  std::memcpy(&lanes.raw, from, kLanes * sizeof(int32_t));
  return lanes;
}

HWY_INLINE Integers splat_lane(const void* from) {
  int32_t lane;
  std::memcpy(&lane, from, sizeof(lane));
  return splat_integer(lane);
}

HWY_INLINE void store_sums(const Sums sums, int32_t* to) { std::memcpy(to, &sums, sizeof(sums)); }

// Each lane holds two int16. Gives the sum of their products.
HWY_INLINE Integers multiply_pairs(Integers a, Integers b) {
#if HWY_TARGET == HWY_SCALAR
  return splat_integer(static_cast<int16_t>(a.raw) * static_cast<int16_t>(b.raw) +
                       (a.raw >> 16) * (b.raw >> 16));
#else
  const hn::ScalableTag<int16_t> words;
  Integers second = hn::Zero(kIntegerTag);
  const Integers first = hn::ReorderWidenMulAccumulate(
      kIntegerTag, hn::BitCast(words, a), hn::BitCast(words, b), hn::Zero(kIntegerTag), second);
  return hn::RearrangeToOddPlusEven(first, second);
#endif
}

// The even bytes of each lane as two int16 or, for half 1, the odd ones. T is their type.
template <class T>
HWY_INLINE Integers widen(Integers quads, int half) {
#if HWY_TARGET == HWY_SCALAR
  const auto word = [&](int byte) {
    return uint32_t{static_cast<uint16_t>(static_cast<T>(quads.raw >> 8 * byte))};
  };
  return splat_integer(static_cast<int32_t>(word(half) | word(half + 2) << 16));
#else
  const hn::ScalableTag<hwy::MakeWide<T>> tag;
  const auto words = hn::BitCast(tag, quads);
  return hn::BitCast(kIntegerTag, hn::ShiftRight<8>(half == 0 ? hn::ShiftLeft<8>(words) : words));
#endif
}

inline constexpr bool kSumsIn16Bits = HWY_TARGET == HWY_AVX2;

// Each lane of `a` holds four uint8 and each lane of `b` four int8, within a bound of quantised.h.
// Gives the sum of their products.
HWY_INLINE Integers multiply_quads(Integers a, Integers b) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_madd_epi16(_mm256_maddubs_epi16(a.raw, b.raw), _mm256_set1_epi16(1))};
#else
  return multiply_pairs(widen<uint8_t>(a, 0), widen<int8_t>(b, 0)) +
         multiply_pairs(widen<uint8_t>(a, 1), widen<int8_t>(b, 1));
#endif
}

#if HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
// Adds the products of four int8 in each lane, where os::has_dot_products(). The intrinsic would
// need the whole target to be built for such CPUs.
HWY_INLINE void add_dot_products(Sums& sums, Integers a, Integers b) {
  asm(".arch armv8.2-a+crypto+dotprod\n sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums)
      : "w"(a.raw), "w"(b.raw));
}
#else
void add_dot_products(Sums& sums, Integers a, Integers b);
#endif

// The sum of two such products. Adding them in 16 bits saves AVX2 one multiplication in four.
HWY_INLINE Integers multiply_octets(Integers a, Integers b, Integers next_a, Integers next_b) {
#if HWY_TARGET == HWY_AVX2
  const __m256i halves = _mm256_add_epi16(_mm256_maddubs_epi16(a.raw, b.raw),
                                          _mm256_maddubs_epi16(next_a.raw, next_b.raw));
  return {_mm256_madd_epi16(halves, _mm256_set1_epi16(1))};
#else
  return multiply_quads(a, b) + multiply_quads(next_a, next_b);
#endif
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
