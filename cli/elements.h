// The C++ type of each kind of real number that a tensor can hold.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "text.h"

namespace sprat::cli {

struct Float16 {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const double sign = (bits >> 15) != 0 ? -1 : 1;
    if (exponent == 31) return fraction != 0 ? NAN : sign * INFINITY;
    if (exponent == 0) return sign * std::ldexp(fraction, -24);
    return sign * std::ldexp(fraction + 1024, exponent - 25);
  }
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
    case SPRAT_UINT8: return function(uint8_t{});
    case SPRAT_UINT16: return function(uint16_t{});
    case SPRAT_UINT32: return function(uint32_t{});
    case SPRAT_UINT64: return function(uint64_t{});
    case SPRAT_FLOAT16: return function(Float16{});
    case SPRAT_BFLOAT16: return function(BFloat16{});
    case SPRAT_FLOAT32: return function(float{});
    case SPRAT_FLOAT64: return function(double{});
    // NOLINTEND(bugprone-branch-clone)
    default: fail(SPRAT_MODEL_ERROR, "{} tensors need a .npy file", sprat_dtype_name(dtype));
  }
}

}  // namespace sprat::cli
