// Moving a threshold without changing which numbers reach it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace sprat::forest {

// x > value exactly when x >= just_above(value). That is NaN if no number is above it.
// Inline, unlike std::nextafter, since loading does this for every split.
template <class T>
T just_above(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  if (!(value < std::numeric_limits<T>::infinity())) return std::numeric_limits<T>::quiet_NaN();
  const auto bits = std::bit_cast<Bits>(value + T{0});  // Adding zero turns -0 into 0.
  return std::bit_cast<T>(bits + (bits < 0 ? -1 : 1));
}

// For a float x, x >= value exactly when x >= least_float_from(value).
inline float least_float_from(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest < value ? just_above(nearest) : nearest;
}

}  // namespace sprat::forest
