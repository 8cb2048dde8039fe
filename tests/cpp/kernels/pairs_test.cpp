#include <cfloat>
#include <cmath>
#include <cstring>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

// A product whose weights have been balanced, if they could be.
class Paired {
 public:
  Paired(const Kernels& kernels, const Floats& b, int64_t depth, int64_t columns)
      : kernels_(kernels),
        depth_(depth),
        columns_(columns),
        panels_(kernels.packed_floats(depth, columns)),
        notes_(kernels.balance_floats(depth, columns)) {
    kernels.pack({b.data(), depth, columns, columns}, panels_.data());
    balance_ = kernels.balance_weights(panels_.data(), depth, columns, notes_.data(),
                                       Floats(depth * kernels.panel).data());
  }

  bool is_balanced() const { return balance_.has_value(); }

  void multiply(const Floats& a, Range rows, Range columns, const Epilogue& epilogue,
                const Floats& c) const {
    const Slices slices = Slices::paired(depth_);
    const Floats tiles(rows.size() / kPairedRows * slices.count() * slices.tile_floats());
    const float* first = &a[rows.begin * depth_];
    const int64_t offset = rows.begin * columns_ + columns.begin;
    const Balance& balance = balance_.value();
    kernels_.balance_rows({first, rows.size(), depth_, depth_}, balance, tiles.data());
    kernels_.multiply({first, depth_, &panels_[columns.begin * depth_], &c[offset], columns_,
                       rows.size(), depth_, columns.size(), epilogue.at(offset, columns.begin),
                       false, 0, balance.scales + columns.begin,
                       balance.pair_sums + columns.begin * slices.count(), tiles.data()});
  }

  Floats times(const Floats& a, const Epilogue& epilogue = {}) const {
    Floats c(a.size() / depth_ * columns_);
    multiply(a, {0, a.size() / depth_}, {0, columns_}, epilogue, c);
    return c;
  }

 private:
  const Kernels& kernels_;
  int64_t depth_;
  int64_t columns_;
  Floats panels_;
  Floats notes_;
  std::optional<Balance> balance_;
};

struct Exact {
  double sum = 0;
  double norm = 0;  // Of the terms.
};

Exact exact(const Floats& a, const Floats& b, int64_t depth, int64_t index) {
  const int64_t columns = b.size() / depth;
  Exact result;
  for (int64_t k = 0; k < depth; ++k) {
    const double term = double{a[index / columns * depth + k]} * b[k * columns + index % columns];
    result.sum += term;
    result.norm += term * term;
  }
  result.norm = std::sqrt(result.norm);
  return result;
}

// Holds each sum to the size of its own terms, whatever the others' are.
testing::AssertionResult keeps_digits(const Floats& c, const Floats& a, const Floats& b,
                                      int64_t depth) {
  for (int64_t i = 0; i < c.size(); ++i) {
    const Exact expected = exact(a, b, depth, i);
    const bool is_right = std::isfinite(expected.sum)
                              ? std::abs(c[i] - expected.sum) <= 100 * FLT_EPSILON * expected.norm
                              : !std::isfinite(c[i]);
    if (!is_right) return testing::AssertionFailure() << c[i] << " for " << expected.sum;
  }
  return testing::AssertionSuccess();
}

TEST_P(Kernel, pairs_match_a_double_reference_however_they_are_cut) {
  for (int round = 0; round < 40; ++round) {
    const int64_t rows = between(13, 30);
    const int64_t depth = kPairedRun * one_of({between(8, 20), between(45, 110)});
    const int64_t columns = between(65, 140);
    const Floats a = random_floats(rows * depth);
    const Floats b = random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth)));
    const RandomEpilogue ending = random_epilogue(rows * columns, columns);
    const Paired product(kernels(), b, depth, columns);
    ASSERT_TRUE(product.is_balanced());
    const Floats whole = product.times(a, ending.epilogue);
    Doubles expected;
    for (int64_t i = 0; i < whole.size(); ++i) {
      expected.push_back(ending.apply(exact(a, b, depth, i).sum, i, i % columns));
    }
    ASSERT_TRUE(is_near(whole, expected, 1e-5)) << rows << " x " << depth << " x " << columns;

    const Floats cut(whole.size());
    const int64_t row = kPairedRows * between(1, 2);
    for (const Range down : {Range{0, row}, Range{row, rows}}) {
      for (const Range across : {Range{0, kernels().panel}, Range{kernels().panel, columns}}) {
        product.multiply(a, down, across, ending.epilogue, cut);
      }
    }
    ASSERT_EQ(std::memcmp(whole.data(), cut.data(), whole.size() * sizeof(float)), 0);
  }
}

TEST_P(Kernel, pairs_keep_the_digits_of_small_rows_and_columns) {
  const int64_t depth = 256;
  const int64_t columns = 64;
  const Floats a = random_floats(16 * depth);
  const Floats b = random_floats(depth * columns, 0.1F);
  for (int64_t i = 0; i < a.size(); ++i) a[i] = std::ldexp(a[i], -static_cast<int>(i / depth * 3));
  for (int64_t i = 0; i < b.size(); ++i) {
    b[i] = i % columns == 5 ? 0 : std::ldexp(b[i], -static_cast<int>(i % columns / 2));
  }
  const Paired product(kernels(), b, depth, columns);
  ASSERT_TRUE(product.is_balanced());
  EXPECT_TRUE(keeps_digits(product.times(a), a, b, depth));
}

TEST_P(Kernel, rows_that_would_lose_digits_in_pairs_go_directly) {
  const int64_t depth = 128;
  const int64_t columns = 64;
  const Floats b = random_floats(depth * columns, 0.1F);
  b[7 * columns + 3] = 0;
  for (int64_t i = 0; i < 2 * columns; ++i) b[i] *= 1e-7F;
  const Paired product(kernels(), b, depth, columns);
  ASSERT_TRUE(product.is_balanced());
  for (const float marker : {-9999.0F, 1e30F, INFINITY, NAN}) {
    const Floats a = random_floats(12 * depth);
    a[5 * depth + 7] = marker;
    EXPECT_TRUE(keeps_digits(product.times(a), a, b, depth)) << marker;
  }
  const Floats unscaled = random_floats(12 * depth, 1e-6F);
  for (int64_t row = 0; row < 12; ++row) unscaled[row * depth] = unscaled[row * depth + 1] = 1;
  EXPECT_TRUE(keeps_digits(product.times(unscaled), unscaled, b, depth));
  const Floats nothing = random_floats(12 * depth);
  std::fill_n(nothing.data(), depth, 0.0F);
  EXPECT_TRUE(keeps_digits(product.times(nothing), nothing, b, depth));
}

TEST_P(Kernel, panels_that_would_lose_digits_in_pairs_go_directly) {
  const int64_t depth = 256;
  const int64_t columns = 192;
  const Floats a = random_floats(8 * depth);
  for (int64_t i = 0; i < a.size(); ++i)
    a[i] *= i % depth < 2 ? 0 : i % depth < depth / 2 ? 1 : 1e-4F;
  const std::array<std::function<void(const Floats&)>, 6> changes{
      [](const Floats& b) { b[9] = INFINITY; },
      [](const Floats& b) { b[9] = NAN; },
      [](const Floats& b) { b[9] = FLT_TRUE_MIN; },
      [](const Floats& b) { b[9] = 1e4F; },
      [](const Floats& b) { b[9] = b[columns + 9] = 30; },
      [](const Floats& b) {
        for (int64_t k = 0; k < depth / 2; ++k) b[k * columns + 3] *= 1e-6F;
      }};
  for (const auto& change : changes) {
    const Floats b = random_floats(depth * columns, 0.1F);
    change(b);
    const Paired product(kernels(), b, depth, columns);
    ASSERT_TRUE(product.is_balanced());
    EXPECT_TRUE(keeps_digits(product.times(a), a, b, depth)) << &change - changes.data();
  }
}

TEST_P(Kernel, sparse_weights_are_not_balanced) {
  const int64_t size = 64;
  const Floats b = random_floats(size * size);
  for (int64_t i = 0; i < b.size(); i += 3) b[i] = 0;
  EXPECT_FALSE(Paired(kernels(), b, size, size).is_balanced());
}

}  // namespace
}  // namespace sprat::kernels
