#pragma once

#include <bit>
#include <functional>

#include "ops/lanes.h"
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

// The first element of a lane, from `first` on, that is not plainly worse than `bar`; or its
// length.
template <class T>
int64_t next_rival(const T* x, int64_t first, const Lanes& lanes, T bar, bool seeks_max) {
  const int64_t step = lanes.inner;
  const auto skip = [&](const auto& is_worse) {
    int64_t i = first;
    const auto at = [&](int64_t k) { return is_worse(x[(i + k) * step], bar); };
    while (i + 4 <= lanes.length && at(0) && at(1) && at(2) && at(3)) i += 4;
    while (i < lanes.length && at(0)) ++i;
    return i;
  };
  return seeks_max ? skip(std::less<T>()) : skip(std::greater<T>());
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
