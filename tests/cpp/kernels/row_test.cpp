#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "kernels/functions.h"
#include "kernels/harness.h"
#include "kernels/row_kernels.h"

namespace sprat::kernels {
namespace {

double exactly(Function function, double x) {
  switch (function) {
    case Function::kExp: return std::exp(x);
    case Function::kLog: return std::log(x);
    case Function::kErf: return std::erf(x);
    case Function::kSin: return std::sin(x);
    case Function::kCos: return std::cos(x);
    case Function::kAtan: return std::atan(x);
    case Function::kAsin: return std::asin(x);
    case Function::kAcos: return std::acos(x);
    case Function::kSoftsign: return x / (1 + std::abs(x));
    case Function::kSoftplus: return x > 100 ? x : std::log1p(std::exp(x));
    case Function::kMish: return x * std::tanh(exactly(Function::kSoftplus, x));
    case Function::kFloor: return std::floor(x);
    case Function::kCeil: return std::ceil(x);
    case Function::kRound: return std::nearbyint(x);
    case Function::kSign: return std::abs(x) > 0 ? std::copysign(1, x) : x;
    case Function::kSqrt: return std::sqrt(x);
    case Function::kReciprocal: return 1 / x;
    case Function::kAbs: return std::abs(x);
    case Function::kNeg: break;
  }
  return -x;
}

TEST_P(Kernel, elementary_functions_keep_their_stated_error_at_every_magnitude) {
  const Floats x = random_floats(30003);
  for (int64_t i = 0; i < x.size(); ++i) {
    x[i] = std::ldexp(x[i], static_cast<int>(i % 2 == 0 ? between(-4, 17) : between(-149, 127)));
  }
  const std::array special{NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 88.7F, 88.8F, -103.0F};
  std::copy(special.begin(), special.end(), x.data());
  for (int k = 0; k <= static_cast<int>(Function::kSign); ++k) {
    const auto function = static_cast<Function>(k);
    const bool is_wave = function == Function::kSin || function == Function::kCos;
    const int steps = function == Function::kSoftplus || function == Function::kMish ? 8 : 4;
    const Floats y(x.size());
    function_kernels(kernels()).apply(function, x.data(), x.size(), y.data());
    for (int64_t i = 0; i < x.size(); ++i) {
      const auto expected = static_cast<float>(exactly(function, x[i]));
      if (std::isnan(expected)) {
        ASSERT_TRUE(std::isnan(y[i])) << "function " << k << " of " << x[i];
      } else if (y[i] != expected) {
        const double size = is_wave && std::abs(x[i]) > 1 ? 1 : std::abs(expected);
        ASSERT_LT(std::abs(y[i] - expected), steps * FLT_EPSILON * std::max<double>(size, FLT_MIN))
            << "function " << k << " of " << x[i];
      }
    }
  }
}

TEST_P(Kernel, a_rows_sum_and_extremes_are_those_of_its_elements) {
  const RowKernels& rows = row_kernels(kernels());
  for (int round = 0; round < 200; ++round) {
    const Floats x = random_floats(between(1, 300));
    const float* begin = x.data();
    const float* end = begin + x.size();
    ASSERT_NEAR(rows.sum(begin, x.size()), std::accumulate(begin, end, 0.0), 2e-5);
    ASSERT_EQ(rows.extreme(begin, x.size(), 1), *std::max_element(begin, end));
    ASSERT_EQ(rows.extreme(begin, x.size(), -1), *std::min_element(begin, end));
    x[between(0, x.size() - 1)] = NAN;
    ASSERT_TRUE(std::isnan(rows.extreme(begin, x.size(), 1)));
  }
}

TEST_P(Kernel, the_extremes_of_columns_keep_a_nan) {
  constexpr int64_t kColumns = 37;
  const Floats x = random_floats(3 * kColumns);
  x[0] = x[kColumns + 1] = x[3 * kColumns - 1] = NAN;
  for (const float sign : {1.0F, -1.0F}) {
    Doubles expected(kColumns, NAN);
    for (int64_t i = 2; i < kColumns - 1; ++i) {
      expected[i] =
          sign * std::max({sign * x[i], sign * x[kColumns + i], sign * x[2 * kColumns + i]});
    }
    const Floats y(kColumns);
    row_kernels(kernels()).extremes({x.data(), 3, kColumns, kColumns}, sign, y.data());
    EXPECT_TRUE(is_near(y, expected, 0));
  }
}

TEST_P(Kernel, standardising_loses_no_digits_to_a_large_mean) {
  const RowKernels& rows = row_kernels(kernels());
  const Floats x = random_floats(1001);
  for (int64_t i = 0; i < x.size(); ++i) x[i] += 1e5F;
  const double mean = std::accumulate(x.data(), x.data() + x.size(), 0.0) / 1001;
  double variance = 0;
  Doubles expected;
  for (int64_t i = 0; i < x.size(); ++i) {
    variance += (x[i] - mean) * (x[i] - mean) / 1001;
    expected.push_back((x[i] - mean) * 2 + 1);
  }
  const Moments moments = rows.moments(x.data(), x.size());
  EXPECT_NEAR(moments.variance, variance, 1e-6 * variance);
  const Floats y(x.size());
  rows.standardise(x.data(), x.size(), moments.mean, 2, 1, y.data());
  EXPECT_TRUE(is_near(y, expected, 1e-6));
}

}  // namespace
}  // namespace sprat::kernels
