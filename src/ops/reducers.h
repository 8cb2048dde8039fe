// Ways to reduce many elements to one. Each starts as the reduction of nothing, takes elements
// with add(), and is told their count for its result().
#pragma once

#include "ops/numbers.h"

namespace sprat::ops::reducers {

template <class T>
struct Sum {
  Total<T> total = 0;

  void add(T x) { total += static_cast<Total<T>>(x); }
  T result(int64_t /*count*/) const { return static_cast<T>(total); }
};

template <class T>
struct Mean : Sum<T> {
  T result(int64_t count) const {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(this->total / static_cast<double>(count));
    } else {
      using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
      return count == 0 ? 0
                        : static_cast<T>(static_cast<Wide>(this->total) / static_cast<Wide>(count));
    }
  }
};

template <class T>
struct L1 : Sum<T> {
  void add(T x) { Sum<T>::add(magnitude(x)); }
};

template <class T>
struct SumSquare : Sum<T> {
  void add(T x) { this->total += static_cast<Total<T>>(x) * static_cast<Total<T>>(x); }
};

template <class T>
struct Product {
  Total<T> total = 1;

  void add(T x) { total *= static_cast<Total<T>>(x); }
  T result(int64_t /*count*/) const { return static_cast<T>(total); }
};

template <class T>
struct L2 {
  double total = 0;

  void add(T x) { total += static_cast<double>(x) * static_cast<double>(x); }
  T result(int64_t /*count*/) const { return convert<T>(std::sqrt(total)); }
};

template <class T>
struct LogSum {
  double total = 0;

  void add(T x) { total += static_cast<double>(x); }
  T result(int64_t /*count*/) const { return convert<T>(std::log(total)); }
};

// Sums exp(x - most), which cannot overflow.
template <class T>
struct LogSumExp {
  double most = kLowest<double>;
  double total = 0;

  void add(T element) {
    const auto x = static_cast<double>(element);
    if (x > most) {
      total = total * std::exp(most - x) + 1;
      most = x;
    } else {
      total += x == most ? 1 : std::exp(x - most);
    }
  }
  T result(int64_t /*count*/) const { return convert<T>(most + std::log(total)); }
};

template <class T>
struct Max {
  T best = kLowest<T>;

  void add(T x) { best = larger(best, x); }
  T result(int64_t /*count*/) const { return best; }
};

template <class T>
struct Min {
  T best = kHighest<T>;

  void add(T x) { best = smaller(best, x); }
  T result(int64_t /*count*/) const { return best; }
};

}  // namespace sprat::ops::reducers
