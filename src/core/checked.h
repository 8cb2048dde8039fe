// Arithmetic on sizes. A size that overflows is an error, never a small number.
#pragma once

#include <cstdint>

#include "core/error.h"

namespace sprat {

[[noreturn]] inline void size_overflow() { fail(Fault::kLimit, "a size does not fit in 64 bits"); }

template <class T>
T checked_add(T a, T b) {
  T sum;
  if (__builtin_add_overflow(a, b, &sum)) size_overflow();
  return sum;
}

template <class T>
T checked_sub(T a, T b) {
  T difference;
  if (__builtin_sub_overflow(a, b, &difference)) size_overflow();
  return difference;
}

template <class T>
T checked_mul(T a, T b) {
  T product;
  if (__builtin_mul_overflow(a, b, &product)) size_overflow();
  return product;
}

// For a >= 0 and b > 0.
template <class T>
constexpr T divide_up(T a, T b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
T round_up(T a, T multiple) {
  return checked_mul(divide_up(a, multiple), multiple);
}

}  // namespace sprat
