#pragma once

#include <bit>

#include "ops/numbers.h"

namespace sprat::ops {

// An integer that sorts as `x` does, so that one sort serves every type. NaN is above every
// number, and the two zeros are equal.
template <class T>
uint64_t order_key(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(x) + 0.0);
    const uint64_t key = bits ^ (static_cast<uint64_t>(static_cast<int64_t>(bits) >> 63) | kSign);
    return std::isnan(x) ? kHighest<uint64_t> : key;
  } else {
    return static_cast<uint64_t>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// Sorts by falling key, and equal keys by rising index.
struct Ranked {
  uint64_t key;
  int64_t index;

  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

}  // namespace sprat::ops
