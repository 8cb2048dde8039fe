// Arithmetic on single elements that is defined for every value.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dtype.h"

namespace sprat::ops {

using BoolType = Types<bool>;

// The types that ONNX's products and sums take.
using WideTypes = Types<float, double, int64_t, int32_t, uint64_t, uint32_t>;

// The type in which to add or multiply Ts so that integers wrap round.
template <class T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;

// The type in which to sum many Ts.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

template <class T>
bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
T negated(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <class T>
T magnitude(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::abs(x);
  return is_negative(x) ? negated(x) : x;
}

// Unlike std::max and std::min, these give NaN if either operand is NaN.
template <class T>
T larger(T a, T b) {
  const T most = a < b ? b : a;
  return is_nan(b) ? b : most;
}

template <class T>
T smaller(T a, T b) {
  const T least = b < a ? b : a;
  return is_nan(b) ? b : least;
}

template <class T>
inline constexpr T kHighest = std::numeric_limits<T>::has_infinity
                                  ? std::numeric_limits<T>::infinity()
                                  : std::numeric_limits<T>::max();

template <class T>
inline constexpr T kLowest = std::numeric_limits<T>::has_infinity
                                 ? static_cast<T>(-std::numeric_limits<T>::infinity())
                                 : std::numeric_limits<T>::lowest();

// A cast. Where C++ and ONNX leave the result open, a float saturates and NaN becomes 0.
template <class To, class From>
To convert(From x) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(kLowest<To>)) return kLowest<To>;
    if (x >= static_cast<From>(kHighest<To>)) return kHighest<To>;
  }
  return static_cast<To>(x);
}

}  // namespace sprat::ops
