#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_kernels.cpp"
#include "kernels/row_kernels.h"

#include <hwy/foreach_target.h>

#include <cmath>

#include "kernels/beside.h"
#include "kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// The sum of x, or of the squares of x - centre. It is taken in double, so that one large element
// neither swallows the others nor overflows.
template <bool kSquares>
double sum_about(const float* x, int64_t count, double centre) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  constexpr int64_t kWide = hn::MaxLanes(wide);
  std::array sums{hn::Zero(wide), hn::Zero(wide), hn::Zero(wide), hn::Zero(wide)};
  int64_t i = 0;
  for (; i + 4 * kWide <= count; i += 4 * kWide) {
    SPRAT_UNROLL for (int k = 0; k < 4; ++k) {
      const auto v = hn::PromoteTo(wide, hn::LoadU(narrow, x + i + k * kWide));
      const auto centred = v - hn::Set(wide, centre);
      sums[k] += kSquares ? centred * centred : v;
    }
  }
  double total = hn::GetLane(hn::SumOfLanes(wide, (sums[0] + sums[1]) + (sums[2] + sums[3])));
  for (; i < count; ++i) total += kSquares ? (x[i] - centre) * (x[i] - centre) : x[i];
  return total;
}

double sum(const float* x, int64_t count) { return sum_about<false>(x, count, 0); }

float extreme(const float* x, int64_t count, float sign) {
  auto has_nan = hn::FirstN(kTag, 0);
  const Vector largest = largest_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector v = lanes.load(x + i);
    has_nan = hn::Or(has_nan, hn::IsNaN(v));
    return v * splat(sign);
  });
  return hn::AllFalse(kTag, has_nan) ? hn::GetLane(largest) * sign
                                     : std::numeric_limits<float>::quiet_NaN();
}

void extremes(const Matrix& x, float sign, float* y) {
  std::copy_n(x.data, x.columns, y);
  for (int64_t row = 1; row < x.rows; ++row) {
    const float* next = x.data + row * x.row_stride;
    for_vectors(x.columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector held = lanes.load(y + i);
      const Vector v = lanes.load(next + i);
      const auto wins = hn::Or(hn::Gt(v * splat(sign), held * splat(sign)), hn::IsNaN(v));
      lanes.store(hn::IfThenElse(wins, v, held), y + i);
    });
  }
}

Moments moments(const float* x, int64_t count) {
  const double mean = sum(x, count) / static_cast<double>(count);
  return {mean, sum_about<true>(x, count, mean) / static_cast<double>(count)};
}

// The mean is taken away in two parts, which together hold more digits than one float.
void standardise(const float* x, int64_t count, double mean, float scale, float bias, float* y) {
  const Vector origin = splat(static_cast<float>(mean));
  const Vector offset = splat(static_cast<float>(mean - static_cast<float>(mean)));
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(hn::MulAdd(lanes.load(x + i) - origin - offset, splat(scale), splat(bias)), y + i);
  });
}

void rms_norm(const float* x, int64_t count, const float* scale, float epsilon, float* y) {
  const double squares = sum_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector v = lanes.load(x + i);
    return v * v;
  });
  // The nodes sum their squares in double, where a float32 sum may have overflowed.
  const double total = std::isinf(squares) ? sum_about<true>(x, count, 0) : squares;
  const Vector factor =
      splat(static_cast<float>(1 / std::sqrt(total / static_cast<double>(count) + epsilon)));
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(lanes.load(x + i) * factor * lanes.load(scale + i), y + i);
  });
}

// Adds e^(x - largest) to `others`; or, where that is 1, to `ones`. Keeping the two apart leaves a
// logarithm near zero its digits.
HWY_INLINE void add_power(Vector power, Vector& ones, Vector& others) {
  const auto is_one = hn::Eq(power, splat(1));
  ones += hn::IfThenElseZero(is_one, power);
  others += hn::IfThenZeroElse(is_one, power);
}

double log_of_sum(const float* x, int64_t count, float most) {
  const Vector largest = splat(most);
  Vector ones = zeros();
  const double others = sum_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    Vector term = zeros();
    add_power(lanes.keep(exp_of_negative(lanes.load(x + i) - largest), zeros()), ones, term);
    return term;
  });
  return std::log1p(others + (sum_of(ones) - 1));
}

void log_softmax(const float* x, int64_t count, float* y) {
  const Vector largest =
      largest_along(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA { return lanes.load(x + i); });
  const Vector logarithm = splat(static_cast<float>(log_of_sum(x, count, hn::GetLane(largest))));
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(lanes.load(x + i) - largest - logarithm, y + i);
  });
}

void softmax_columns(const Matrix& x, bool takes_logarithm, float* y) {
  // Room for whole vectors, so that only x and y need parts.
  HWY_ALIGN std::array<float, kSoftmaxColumns> largest{};
  HWY_ALIGN std::array<float, kSoftmaxColumns> ones{};
  HWY_ALIGN std::array<float, kSoftmaxColumns> others{};
  const auto for_each = [x](const auto& body) SPRAT_LAMBDA {
    for (int64_t start = 0; start < x.rows * x.row_stride; start += x.row_stride) {
      for_vectors(x.columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
        body(lanes, lanes.load(x.data + start + i), i, start + i);
      });
    }
  };
  std::copy_n(x.data, x.columns, largest.data());
  for_each([&](auto /*lanes*/, Vector v, int64_t i, int64_t /*at*/)
               SPRAT_LAMBDA { Whole::store(hn::Max(v, Whole::load(&largest[i])), &largest[i]); });
  for_each([&](auto lanes, Vector v, int64_t i, int64_t at) SPRAT_LAMBDA {
    const Vector shifted = v - Whole::load(&largest[i]);
    const Vector power = exp_of_negative(shifted);
    lanes.store(takes_logarithm ? shifted : power, y + at);
    Vector whole = Whole::load(&ones[i]);
    Vector rest = Whole::load(&others[i]);
    add_power(power, whole, rest);
    Whole::store(whole, &ones[i]);
    Whole::store(rest, &others[i]);
  });
  for (int64_t i = 0; i < x.columns; ++i) {
    const float rest = others[i] + (ones[i] - 1);
    others[i] = takes_logarithm ? std::log1p(rest) : 1 / (1 + rest);
  }
  for_each([&](auto lanes, Vector /*v*/, int64_t i, int64_t at) SPRAT_LAMBDA {
    const Vector held = lanes.load(y + at);
    const Vector total = Whole::load(&others[i]);
    lanes.store(takes_logarithm ? held - total : held * total, y + at);
  });
}

void rotate(const Rotation& given, float* y) {
  const auto [x, cosines, sines, pairs, are_neighbours] = given;
  int64_t i = 0;
  for (; i + kLanes <= pairs; i += kLanes) {
    Vector a = Whole::load(x + i);
    Vector b = Whole::load(x + pairs + i);
    if (are_neighbours) hn::LoadInterleaved2(kTag, x + 2 * i, a, b);
    const Vector first = a * Whole::load(cosines + i) - b * Whole::load(sines + i);
    const Vector second = a * Whole::load(sines + i) + b * Whole::load(cosines + i);
    if (are_neighbours) {
      hn::StoreInterleaved2(first, second, kTag, y + 2 * i);
    } else {
      Whole::store(first, y + i);
      Whole::store(second, y + pairs + i);
    }
  }
  for (; i < pairs; ++i) {
    const int64_t a = are_neighbours ? 2 * i : i;
    const int64_t b = are_neighbours ? a + 1 : pairs + i;
    y[a] = x[a] * cosines[i] - x[b] * sines[i];
    y[b] = x[a] * sines[i] + x[b] * cosines[i];
  }
}

}  // namespace

const RowKernels* row_table() {
  static constexpr RowKernels kOwn{sum,      extreme,    extremes,    moments,         standardise,
                                   rms_norm, log_of_sum, log_softmax, softmax_columns, rotate};
  return &kOwn;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const RowKernels& row_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, row_table);
}

}  // namespace sprat::kernels
#endif
