#include "core/narrow.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace sprat {
namespace {

using Kind = NarrowType::Kind;

constexpr NarrowType kFloat16{DType::kFloat16, Kind::kIeee, 16, 10, 15};
constexpr NarrowType kBFloat16{DType::kBFloat16, Kind::kIeee, 16, 7, 127};

constexpr auto kTypes = std::to_array<NarrowType>({
    kFloat16,
    kBFloat16,
    {DType::kFloat8E4M3Fn, Kind::kOneNan, 8, 3, 7},
    {DType::kFloat8E4M3Fnuz, Kind::kNoMinusZero, 8, 3, 8},
    {DType::kFloat8E5M2, Kind::kIeee, 8, 2, 15},
    {DType::kFloat8E5M2Fnuz, Kind::kNoMinusZero, 8, 2, 16},
    {DType::kFloat8E8M0, Kind::kPowerOfTwo, 8, 0, 127},
    {DType::kFloat6E2M3, Kind::kFinite, 6, 3, 1},
    {DType::kFloat6E3M2, Kind::kFinite, 6, 2, 3},
    {DType::kFloat4E2M1, Kind::kFinite, 4, 1, 1},
    {DType::kInt4, Kind::kSigned, 4},
    {DType::kUint4, Kind::kUnsigned, 4},
    {DType::kInt2, Kind::kSigned, 2},
    {DType::kUint2, Kind::kUnsigned, 2},
});

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

constexpr uint32_t low_bits(int count) { return (uint32_t{1} << count) - 1; }

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// The code of the largest finite number.
constexpr uint32_t largest(const NarrowType& type) {
  const uint32_t all = low_bits(type.bits - 1);
  if (type.kind == Kind::kIeee) return all - (uint32_t{1} << type.fraction_bits);
  return type.kind == Kind::kOneNan ? all - 1 : all;
}

[[gnu::always_inline]] inline float decode_float(const NarrowType& type, uint32_t code) {
  const uint32_t sign = (code >> (type.bits - 1) & 1) << 31;
  const uint32_t magnitude = code & low_bits(type.bits - 1);
  if (type.kind == Kind::kNoMinusZero && sign != 0 && magnitude == 0) return kNan;
  uint32_t result = magnitude << (23 - type.fraction_bits);
  if (magnitude > largest(type)) {
    result |= 0x7F800000;
  } else if (magnitude >> type.fraction_bits == 0) {
    result = std::bit_cast<uint32_t>(
        static_cast<float>(magnitude * power_of_two(1 - type.bias - type.fraction_bits)));
  } else {
    result += static_cast<uint32_t>(127 - type.bias) << 23;
  }
  return std::bit_cast<float>(result | sign);
}

uint32_t encode_nan(const NarrowType& type, uint32_t sign) {
  switch (type.kind) {
    case Kind::kIeee: return sign | (largest(type) + 1) | uint32_t{1} << (type.fraction_bits - 1);
    case Kind::kOneNan: return sign | low_bits(type.bits - 1);
    case Kind::kNoMinusZero: return uint32_t{1} << (type.bits - 1);
    default: return sign ^ uint32_t { 1 } << (type.bits - 1);  // A zero, as in ml_dtypes.
  }
}

[[gnu::always_inline]] inline uint32_t encode_float(const NarrowType& type, double number,
                                                    bool saturate) {
  const uint32_t sign = static_cast<uint32_t>(std::signbit(number)) << (type.bits - 1);
  if (std::isnan(number)) return encode_nan(type, sign);
  const double magnitude = std::abs(number);
  const int dropped = 52 - type.fraction_bits;
  uint64_t code;
  if (magnitude < power_of_two(1 - type.bias)) {
    // Adding a number whose last place is the subnormals' spacing rounds to that spacing.
    const double shifter = power_of_two(1 - type.bias + dropped);
    code = std::bit_cast<uint64_t>(magnitude + shifter) - std::bit_cast<uint64_t>(shifter);
  } else {
    code = std::bit_cast<uint64_t>(magnitude);
    code += (uint64_t{1} << (dropped - 1)) - 1 + (code >> dropped & 1);
    code = (code >> dropped) - (static_cast<uint64_t>(1023 - type.bias) << type.fraction_bits);
  }
  if (code > largest(type)) {
    if (type.kind == Kind::kFinite || (saturate && type.bits == 8)) return sign | largest(type);
    return type.kind == Kind::kIeee ? sign | (largest(type) + 1) : encode_nan(type, sign);
  }
  return code == 0 && type.kind == Kind::kNoMinusZero ? 0 : sign | static_cast<uint32_t>(code);
}

uint32_t encode_power(const NarrowType& type, double number, Rounding rounding) {
  const uint32_t nan = low_bits(type.bits);
  if (std::isnan(number)) return nan;
  if (std::isinf(number)) return rounding.saturate ? nan - 1 : nan;
  if (number == 0) return rounding.saturate ? 0 : nan;
  int exponent = 0;
  const double fraction = std::frexp(std::abs(number), &exponent);
  const bool goes_up = rounding.mode == Rounding::Mode::kUp
                           ? fraction > 0.5
                           : rounding.mode == Rounding::Mode::kNearest && fraction >= 0.75;
  const int code = exponent - (goes_up ? 0 : 1) + type.bias;
  const int nearest = std::clamp(code, 0, static_cast<int>(nan) - 1);
  return nearest == code || rounding.saturate ? nearest : nan;
}

}  // namespace

const NarrowType* NarrowType::find(DType dtype) {
  const auto* found = std::find_if(kTypes.begin(), kTypes.end(),
                                   [&](const NarrowType& type) { return type.dtype == dtype; });
  return found == kTypes.end() ? nullptr : found;
}

float NarrowType::decode(uint32_t code) const {
  code &= low_bits(bits);
  switch (kind) {
    case Kind::kUnsigned: return static_cast<float>(code);
    case Kind::kSigned:
      return static_cast<float>(static_cast<int32_t>(code << (32 - bits)) >> (32 - bits));
    case Kind::kPowerOfTwo:
      return code == low_bits(bits)
                 ? kNan
                 : static_cast<float>(power_of_two(static_cast<int>(code) - bias));
    default: return decode_float(*this, code);
  }
}

uint32_t NarrowType::encode(double number, Rounding rounding) const {
  if (kind == Kind::kPowerOfTwo) return encode_power(*this, number, rounding);
  if (!is_integer()) return encode_float(*this, number, rounding.saturate);
  const int low = kind == Kind::kSigned ? -(1 << (bits - 1)) : 0;
  const bool fits = number > low - 1 && number < low + (1 << bits);
  return fits ? static_cast<int>(number) & low_bits(bits) : 0;
}

// The 16-bit types hold whole models, so each has a loop with its row of the table built in.
template <class Wide>
void NarrowType::decode(const void* codes, int64_t count, Wide* numbers) const {
  const auto* halves = static_cast<const uint16_t*>(codes);
  if (dtype == DType::kFloat16) {
    for (int64_t i = 0; i < count; ++i) numbers[i] = decode_float(kFloat16, halves[i]);
  } else if (dtype == DType::kBFloat16) {
    for (int64_t i = 0; i < count; ++i) numbers[i] = decode_float(kBFloat16, halves[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) numbers[i] = decode(static_cast<const uint8_t*>(codes)[i]);
  }
}

template <class Wide>
void NarrowType::encode(const Wide* numbers, int64_t count, void* codes, Rounding rounding) const {
  auto* halves = static_cast<uint16_t*>(codes);
  if (dtype == DType::kFloat16) {
    for (int64_t i = 0; i < count; ++i) halves[i] = encode_float(kFloat16, numbers[i], false);
  } else if (dtype == DType::kBFloat16) {
    for (int64_t i = 0; i < count; ++i) halves[i] = encode_float(kBFloat16, numbers[i], false);
  } else {
    for (int64_t i = 0; i < count; ++i)
      static_cast<uint8_t*>(codes)[i] = encode(numbers[i], rounding);
  }
}

template void NarrowType::decode(const void*, int64_t, float*) const;
template void NarrowType::decode(const void*, int64_t, double*) const;
template void NarrowType::encode(const float*, int64_t, void*, Rounding) const;
template void NarrowType::encode(const double*, int64_t, void*, Rounding) const;

}  // namespace sprat
