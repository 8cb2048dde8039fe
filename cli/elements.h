// The C++ type of each kind of real number that a tensor can hold.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "text.h"

namespace sprat::cli {

// Where a small floating type keeps its NaNs, if it has any.
enum class Nans { kNone, kAsInIeee, kAllOnes, kNegativeZero };

template <class Bits, int kExponentBits, int kFractionBits, Nans kNans>
struct SmallFloat {
  Bits bits;

  explicit operator double() const {
    constexpr int kOne = 1 << kFractionBits;
    constexpr int kSign = kOne << kExponentBits;
    constexpr int kBias = (1 << (kExponentBits - 1)) - (kNans == Nans::kNegativeZero ? 0 : 1);
    const int magnitude = bits & (kSign - 1);
    const int exponent = magnitude / kOne;
    const int fraction = magnitude % kOne;
    const double sign = (bits & kSign) != 0 ? -1 : 1;
    if (kNans == Nans::kAsInIeee && magnitude >= kSign - kOne) {
      return fraction != 0 ? NAN : sign * INFINITY;
    }
    if (kNans == Nans::kAllOnes && magnitude == kSign - 1) return NAN;
    if (kNans == Nans::kNegativeZero && bits == kSign) return NAN;
    if (exponent == 0) return sign * std::ldexp(fraction, 1 - kBias - kFractionBits);
    return sign * std::ldexp(fraction + kOne, exponent - kBias - kFractionBits);
  }
};

using Float16 = SmallFloat<uint16_t, 5, 10, Nans::kAsInIeee>;

template <int kExponentBits, int kFractionBits, Nans kNans = Nans::kNone>
using ByteFloat = SmallFloat<uint8_t, kExponentBits, kFractionBits, kNans>;

struct PowerOfTwo {
  uint8_t bits;

  explicit operator double() const { return bits == 255 ? NAN : std::ldexp(1, bits - 127); }
};

template <int kBits, bool kIsSigned>
struct SmallInt {
  uint8_t bits;

  explicit operator double() const {
    constexpr int kCount = 1 << kBits;
    const int low = bits % kCount;
    return kIsSigned && low >= kCount / 2 ? low - kCount : low;
  }

  explicit operator int() const { return static_cast<int>(static_cast<double>(*this)); }
};

struct BFloat16 {
  uint16_t bits;

  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// Calls `function` with a zero of the type.
template <class Function>
auto with_element_type(sprat_dtype dtype, const Function& function) {
  switch (dtype) {
    // NOLINTBEGIN(bugprone-branch-clone): the types differ.
    case SPRAT_BOOL: return function(bool{});
    case SPRAT_INT8: return function(int8_t{});
    case SPRAT_INT16: return function(int16_t{});
    case SPRAT_INT32: return function(int32_t{});
    case SPRAT_INT64: return function(int64_t{});
    case SPRAT_INT2: return function(SmallInt<2, true>{});
    case SPRAT_INT4: return function(SmallInt<4, true>{});
    case SPRAT_UINT2: return function(SmallInt<2, false>{});
    case SPRAT_UINT4: return function(SmallInt<4, false>{});
    case SPRAT_UINT8: return function(uint8_t{});
    case SPRAT_UINT16: return function(uint16_t{});
    case SPRAT_UINT32: return function(uint32_t{});
    case SPRAT_UINT64: return function(uint64_t{});
    case SPRAT_FLOAT4_E2M1: return function(ByteFloat<2, 1>{});
    case SPRAT_FLOAT6_E2M3: return function(ByteFloat<2, 3>{});
    case SPRAT_FLOAT6_E3M2: return function(ByteFloat<3, 2>{});
    case SPRAT_FLOAT8_E4M3FN: return function(ByteFloat<4, 3, Nans::kAllOnes>{});
    case SPRAT_FLOAT8_E4M3FNUZ: return function(ByteFloat<4, 3, Nans::kNegativeZero>{});
    case SPRAT_FLOAT8_E5M2: return function(ByteFloat<5, 2, Nans::kAsInIeee>{});
    case SPRAT_FLOAT8_E5M2FNUZ: return function(ByteFloat<5, 2, Nans::kNegativeZero>{});
    case SPRAT_FLOAT8_E8M0: return function(PowerOfTwo{});
    case SPRAT_FLOAT16: return function(Float16{});
    case SPRAT_BFLOAT16: return function(BFloat16{});
    case SPRAT_FLOAT32: return function(float{});
    case SPRAT_FLOAT64: return function(double{});
    // NOLINTEND(bugprone-branch-clone)
    default: fail(SPRAT_MODEL_ERROR, "{} tensors need a .npy file", sprat_dtype_name(dtype));
  }
}

}  // namespace sprat::cli
