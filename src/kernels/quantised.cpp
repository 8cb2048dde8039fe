// Conversions between bytes and numbers, and each target's table of quantised kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantised.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "kernels/beside.h"
#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

void quantise(const float* x, int64_t count, const ByteScale& scale, uint8_t* y) {
  // A product with the reciprocal would round some halves the other way.
  const Vector step = splat(scale.scale);
  Quantiser(scale).store_row(
      count, [=](auto lanes, int64_t i) SPRAT_LAMBDA { return lanes.load(x + i) / step; }, y);
}

void dequantise(const uint8_t* x, int64_t count, const ByteScale& scale, float* y) {
  const Dequantiser dequantiser(scale);
  for_vectors(count, [=](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(dequantiser(load_integers(lanes, x + i)), y + i);
  });
}

void combine_bytes(bool multiplies, const uint8_t* a, const uint8_t* b, int64_t count,
                   const std::array<ByteScale, 3>& scales, const Activation& bounds, uint8_t* y) {
  const Dequantiser left(scales[0]);
  const Dequantiser right(scales[1]);
  const Quantiser quantiser(scales[2]);
  const Vector step = splat(scales[2].scale);
  const auto store = [&](const auto combine) SPRAT_LAMBDA {
    quantiser.store_row(
        count,
        [=](auto lanes, int64_t i) SPRAT_LAMBDA {
          return combine(left(load_integers(lanes, a + i)), right(load_integers(lanes, b + i))) /
                 step;
        },
        y);
  };
  if (bounds.kind != Activation::Kind::kNone) {
    store([=](Vector p, Vector q)
              SPRAT_LAMBDA { return clamped(multiplies ? p * q : p + q, bounds); });
  } else if (multiplies) {
    store([](Vector p, Vector q) SPRAT_LAMBDA { return p * q; });
  } else {
    store([](Vector p, Vector q) SPRAT_LAMBDA { return p + q; });
  }
}

#if HWY_TARGET != HWY_SCALAR
// A shuffle looks up 16 entries, and each higher bit of the index then picks one of two results.
template <int kBits, class Bytes, class Mask>
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes low_bits, const Mask (&has_bit)[4]) {
  if constexpr (kBits == 0) {
    return hn::TableLookupBytes(hn::LoadDup128(hn::ScalableTag<uint8_t>(), table), low_bits);
  } else {
    const Bytes without = look_up<kBits - 1>(table, low_bits, has_bit);
    return hn::IfThenElse(has_bit[kBits - 1],
                          look_up<kBits - 1>(table + (8 << kBits), low_bits, has_bit), without);
  }
}
#endif

void look_up_bytes(const uint8_t* table, const uint8_t* x, int64_t count, uint8_t* y) {
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<uint8_t> tag;
  HWY_ALIGN uint8_t aligned[256];
  std::memcpy(aligned, table, sizeof(aligned));
  // With narrower vectors, a byte at a time is as quick.
  for (; kLanes >= 8 && i + 4 * kLanes <= count; i += 4 * kLanes) {
    const auto bytes = hn::LoadU(tag, x + i);
    const auto has = [&](uint8_t bit)
                         SPRAT_LAMBDA { return hn::TestBit(bytes, hn::Set(tag, bit)); };
    const decltype(has(0)) has_bit[] = {has(16), has(32), has(64), has(128)};
    hn::StoreU(look_up<4>(aligned, hn::And(bytes, hn::Set(tag, 15)), has_bit), tag, y + i);
  }
#endif
  _Pragma("GCC unroll 8") for (; i < count; ++i) y[i] = table[x[i]];
}

int64_t sum_bytes(const uint8_t* x, int64_t count, uint8_t flip) {
  int64_t total = 0;
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<uint8_t> bytes;
  const hn::ScalableTag<uint64_t> wide;
  auto sums = hn::Zero(wide);
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    sums += hn::SumsOf8(hn::Xor(hn::LoadU(bytes, x + i), hn::Set(bytes, flip)));
  }
  total = static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(wide, sums)));
#endif
  for (; i < count; ++i) total += x[i] ^ flip;
  return total;
}

Extremes extremes(const float* x, int64_t count) {
  Vector low = zeros();
  Vector high = zeros();
  auto has_nan = hn::IsNaN(low);
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector next = lanes.load(x + i);
    low = hn::Min(low, next);
    high = hn::Max(high, next);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
  });
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (!hn::AllFalse(kTag, has_nan)) return {kNan, kNan};
  return {hn::GetLane(hn::MinOfLanes(kTag, low)), hn::GetLane(hn::MaxOfLanes(kTag, high))};
}

const QuantisedKernels* quantised_table() {
  static const QuantisedKernels kernels{kLanes,         kSumsIn16Bits, multiply_integers,
                                        convolve_bytes, quantise,      dequantise,
                                        combine_bytes,  look_up_bytes, sum_bytes,
                                        extremes,       decode_panel,  multiply_coded};
  return &kernels;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const QuantisedKernels& quantised(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, quantised_table);
}

}  // namespace sprat::kernels
#endif
