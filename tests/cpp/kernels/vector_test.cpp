#include <cfloat>
#include <cmath>
#include <numeric>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

using Kind = Activation::Kind;

TEST_P(Kernel, activations_match_a_double_reference_on_strided_rows) {
  for (int round = 0; round < 200; ++round) {
    const Activation activation = random_activation();
    const int64_t rows = between(1, 4);
    const int64_t columns = between(1, 70);
    const int64_t stride = columns + between(0, 2);
    const Floats x = random_floats((rows - 1) * stride + columns, 8);
    const Floats y(x.size());
    kernels().activate(activation, {x.data(), rows, columns, stride}, y.data());
    Doubles expected;
    for (int64_t i = 0; i < x.size(); ++i) {
      expected.push_back(i % stride < columns ? activated(activation, x[i]) : NAN);
    }
    ASSERT_TRUE(is_near(y, expected, 2e-6)) << "kind " << static_cast<int>(activation.kind);
  }
}

TEST_P(Kernel, smooth_activations_keep_their_stated_relative_error) {
  struct Bound {
    Kind kind;
    float lowest;
    double (*error)(double x);
  };
  const auto sigmoid_error = [](double x) { return (5 + 1.5 * std::max(-x, 0.0)) * FLT_EPSILON; };
  for (const Bound bound :
       {Bound{Kind::kTanh, -80, [](double) { return 5.0 * FLT_EPSILON; }},
        Bound{Kind::kSigmoid, -80, sigmoid_error}, Bound{Kind::kSwish, -80, sigmoid_error},
        Bound{Kind::kGelu, -6, [](double) { return 2e-5; }},
        Bound{Kind::kGelu, 0, [](double) { return 4e-7; }}}) {
    const Activation activation{bound.kind, 1};
    const Floats x = random_floats(20000);
    for (int64_t i = 0; i < x.size(); ++i) {
      x[i] = std::max(bound.lowest, x[i] * std::ldexp(80.0F, -static_cast<int>(i % 30)));
    }
    const Floats y(x.size());
    kernels().activate(activation, {x.data(), 1, x.size(), 0}, y.data());
    for (int64_t i = 0; i < x.size(); ++i) {
      const double expected = activated(activation, x[i]);
      ASSERT_NEAR(y[i], expected, bound.error(x[i]) * std::abs(expected))
          << "kind " << static_cast<int>(bound.kind) << " at " << x[i];
    }
  }
}

TEST_P(Kernel, activations_follow_their_formula_at_the_extremes) {
  for (int kind = 0; kind <= static_cast<int>(Kind::kGeluTanh); ++kind) {
    const Activation activation{static_cast<Kind>(kind), 0.25F, 0.75F};
    for (const float x : {NAN, INFINITY, -INFINITY, 1e30F, -1e30F, 1000.0F, -1000.0F, 0.0F}) {
      const Floats y(1);
      kernels().activate(activation, {&x, 1, 1, 0}, y.data());
      const auto expected = static_cast<float>(activated(activation, x));
      EXPECT_TRUE(is_near(y, {expected}, 1e-6)) << "kind " << kind << " at " << x;
    }
  }
}

TEST_P(Kernel, arithmetic_is_exactly_rounded_with_either_side_broadcast) {
  for (int round = 0; round < 200; ++round) {
    const int64_t count = between(1, 70);
    const int64_t a_step = between(0, 1);
    const int64_t b_step = between(0, 1);
    const Floats a = random_floats(a_step == 1 ? count : 1);
    const Floats b = random_floats(b_step == 1 ? count : 1);
    const int64_t operation = between(0, 3);
    const Floats y(count);
    kernels().combine(static_cast<Arithmetic>(operation), {a.data(), a_step}, {b.data(), b_step},
                      count, y.data());
    for (int64_t i = 0; i < count; ++i) {
      const double p = a[i * a_step];
      const double q = b[i * b_step];
      ASSERT_EQ(y[i], static_cast<float>(Doubles{p + q, p - q, p * q, p / q}[operation]));
    }
  }
}

TEST_P(Kernel, softmax_matches_a_double_reference) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rows = between(1, 3);
    const int64_t columns = one_of({between(1, 70), between(1, 5000)});
    const Floats x = random_floats(rows * columns, static_cast<float>(one_of({1, 10, 1000})));
    x[between(0, x.size() - 1)] = std::array{NAN, INFINITY, -INFINITY, -FLT_MAX}[between(0, 3)];
    const Floats y(x.size());
    kernels().softmax(x.data(), rows, columns, y.data());
    Doubles expected(x.data(), x.data() + x.size());
    for (auto row = expected.begin(); row != expected.end(); row += columns) {
      const double largest = *std::max_element(row, row + columns);
      std::for_each(row, row + columns, [&](double& p) { p = std::exp(p - largest); });
      const double total = std::accumulate(row, row + columns, 0.0);
      std::for_each(row, row + columns, [&](double& p) { p /= total; });
    }
    ASSERT_TRUE(is_near(y, expected, 2e-6)) << rows << " x " << columns;
  }
}

TEST_P(Kernel, layer_norm_matches_a_double_reference_whatever_the_offset) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rows = between(1, 3);
    const int64_t columns = one_of({between(1, 70), between(1, 5000)});
    const Floats x = random_floats(rows * columns, static_cast<float>(between(0, 3)));
    const float offset = between(0, 1) == 1 ? 1234.567F : 0;
    for (int64_t i = 0; i < x.size(); ++i) x[i] += offset;
    const Floats scale = random_floats(columns);
    const Floats bias = random_floats(columns);
    const bool has_bias = between(0, 1) == 1;
    const Floats y(x.size());
    kernels().layer_norm(x.data(), rows, columns, scale.data(), has_bias ? bias.data() : nullptr,
                         1e-12F, y.data());
    Doubles expected;
    for (const float* row = x.data(); row != x.data() + x.size(); row += columns) {
      const double mean = std::accumulate(row, row + columns, 0.0) / columns;
      double variance = 0;
      for (int64_t i = 0; i < columns; ++i) variance += std::pow(row[i] - mean, 2) / columns;
      for (int64_t i = 0; i < columns; ++i) {
        expected.push_back((row[i] - mean) / std::sqrt(variance + 1e-12F) * scale[i] +
                           (has_bias ? bias[i] : 0));
      }
    }
    ASSERT_TRUE(is_near(y, expected, 1e-5)) << rows << " x " << columns;
  }
}

}  // namespace
}  // namespace sprat::kernels
