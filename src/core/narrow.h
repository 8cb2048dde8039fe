// The element types that C++ has no arithmetic for: floats of 16 bits or fewer, and integers of
// fewer than 8.
#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace sprat {

// How a number that a narrow floating type lacks is stored.
struct Rounding {
  enum class Mode { kUp, kDown, kNearest };

  bool saturate = false;  // Whether 8-bit floats take their largest number on overflow.
  Mode mode = Mode::kUp;  // For float8_e8m0fnu. The others round to nearest, and ties to even.
};

struct NarrowType {
  enum class Kind {
    kIeee,         // The top exponent is for infinities and NaN.
    kOneNan,       // No infinity; NaN has every bit set but the sign.
    kNoMinusZero,  // No infinity; NaN is in the place of -0.
    kFinite,       // Neither, so overflow always saturates.
    kPowerOfTwo,   // An exponent alone; NaN has every bit set.
    kSigned,
    kUnsigned,
  };

  DType dtype;
  Kind kind;
  int bits;
  int fraction_bits = 0;
  int bias = 0;

  // Null for a type that is not narrow.
  static const NarrowType* find(DType dtype);

  bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }

  // Exact. Bits above the type's own are ignored.
  float decode(uint32_t code) const;

  // An integer type drops the fraction, and stores 0 for a number out of range, as ml_dtypes does.
  uint32_t encode(double number, Rounding rounding = {}) const;

  // The same for `count` elements, stored as in a tensor. Wide is float or double.
  template <class Wide>
  void decode(const void* codes, int64_t count, Wide* numbers) const;
  template <class Wide>
  void encode(const Wide* numbers, int64_t count, void* codes, Rounding rounding = {}) const;
};

// The two types that models compute with, and that Sprat widens to float32.
inline bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

}  // namespace sprat
