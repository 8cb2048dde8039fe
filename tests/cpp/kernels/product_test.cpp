#include <cmath>
#include <cstring>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

TEST_P(Kernel, product_matches_a_double_reference) {
  for (int round = 0; round < 300; ++round) {
    const int64_t rows = one_of({1, 2, between(1, 8), between(1, 40)});
    const int64_t depth = one_of({1, between(1, 20), between(1, 70), between(500, 1100)});
    const int64_t columns = one_of({between(1, 20), between(1, 150), 128});
    const int64_t a_stride = depth + between(0, 3);
    const bool transposed = between(0, 1) == 1;
    const Floats a = random_floats((rows - 1) * a_stride + depth);
    const Floats b = random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth)));
    const Matrix matrix{b.data(), depth, columns, transposed ? 1 : columns, transposed ? depth : 1};
    const RandomEpilogue ending = random_epilogue(rows * columns, columns);

    const Floats panels(kernels().packed_floats(depth, columns));
    const Floats c(rows * columns);
    kernels().pack(matrix, panels.data());
    kernels().multiply({a.data(), a_stride, panels.data(), c.data(), columns, rows, depth, columns,
                        ending.epilogue});

    Doubles expected;
    for (int64_t i = 0; i < rows * columns; ++i) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += double{a[i / columns * a_stride + k]} *
               b[k * matrix.row_stride + i % columns * matrix.column_stride];
      }
      expected.push_back(ending.apply(sum, i, i % columns));
    }
    ASSERT_TRUE(is_near(c, expected, 1e-5)) << rows << " x " << depth << " x " << columns;
  }
}

TEST_P(Kernel, product_that_skips_zeros_matches_the_direct_one) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rows = one_of({1, between(1, 8), between(1, 40)});
    const int64_t depth = one_of({between(1, 70), 128, between(100, 300)});
    const int64_t columns = one_of({between(1, 20), between(1, 450), 128});
    const int64_t a_stride = depth + between(0, 3);
    const Floats a = random_floats((rows - 1) * a_stride + depth);
    const int64_t share = one_of({0, 10, 50, 100});
    for (int64_t i = 0; i < a.size(); ++i) a[i] *= between(1, 100) <= share ? 1.0F : 0.0F;
    const Floats b = random_floats(depth * columns, 1 / std::sqrt(static_cast<float>(depth)));
    const Floats panels(kernels().packed_floats(depth, columns));
    kernels().pack({b.data(), depth, columns, columns}, panels.data());
    const Floats c(rows * columns);
    Product product{a.data(), a_stride, panels.data(), c.data(), columns, rows, depth, columns};
    const RandomEpilogue ending = random_epilogue(rows * columns, columns);
    product.epilogue = ending.epilogue;
    kernels().multiply(product);
    const Doubles expected(c.data(), c.data() + c.size());

    std::fill_n(c.data(), c.size(), NAN);
    const Floats scratch(round_up<int64_t>(sparse_floats(rows, depth), 2));
    kernels().multiply_sparse(product, scratch.data());
    ASSERT_TRUE(is_near(c, expected, 1e-5)) << rows << " x " << depth << " x " << columns;

    product.epilogue = {};
    const int64_t row = between(0, rows - 1);
    a[row * a_stride + between(0, depth - 1)] = NAN;
    kernels().multiply_sparse(product, scratch.data());
    for (int64_t i = 0; i < c.size(); ++i) ASSERT_EQ(std::isnan(c[i]), i / columns == row);
  }
}

TEST_P(Kernel, product_gives_the_same_bits_however_it_is_cut) {
  const int64_t rows = 23;
  const int64_t depth = 700;
  const int64_t columns = 203;
  const Floats a = random_floats(rows * depth);
  const Floats b = random_floats(depth * columns);
  const Floats panels(kernels().packed_floats(depth, columns));
  kernels().pack({b.data(), depth, columns, columns}, panels.data());

  for (int round = 0; round < 10; ++round) {
    const RandomEpilogue ending = random_epilogue(rows * columns, columns);
    const auto in_blocks = [&](int64_t height, int64_t width) {
      Floats c(rows * columns);
      for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
          const int64_t offset = row * columns + column;
          kernels().multiply({&a[row * depth], depth, &panels[column * depth], &c[offset], columns,
                              std::min(height, rows - row), depth,
                              std::min(width, columns - column),
                              ending.epilogue.at(offset, column)});
        }
      }
      return c;
    };
    const Floats whole = in_blocks(rows, columns);
    const Floats cut = in_blocks(between(1, 8), between(1, 9) * kernels().panel);
    ASSERT_EQ(std::memcmp(whole.data(), cut.data(), whole.size() * sizeof(float)), 0);
  }
}

TEST_P(Kernel, a_clamp_in_a_product_keeps_nan) {
  const Floats a(2);
  a[1] = -INFINITY;
  const Floats b = random_floats(1);
  b[0] = 2;
  const Floats panels(kernels().packed_floats(1, 1));
  const Floats c(2);
  kernels().pack({b.data(), 1, 1, 1}, panels.data());
  c[0] = 0;
  kernels().multiply({a.data(),
                      1,
                      panels.data(),
                      c.data(),
                      1,
                      2,
                      1,
                      1,
                      {.activation = {Activation::Kind::kClamp, 0, 6}}});
  EXPECT_TRUE(is_near(c, {NAN, 0}, 0));
}

TEST_P(Kernel, transpose_moves_every_element) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rows = one_of({3, between(1, 9), between(1, 70)});
    const int64_t columns = between(1, 70);
    const int64_t stride = columns + between(0, 2);
    const Floats x = random_floats((rows - 1) * stride + columns);
    const Floats y(rows * columns);
    kernels().transpose({x.data(), rows, columns, stride}, y.data(), rows);
    Doubles expected;
    for (int64_t i = 0; i < y.size(); ++i) expected.push_back(x[i % rows * stride + i / rows]);
    ASSERT_TRUE(is_near(y, expected, 0)) << rows << " x " << columns;
  }
}

Doubles attention_reference(const AttentionHead& head) {
  const auto at = [](const Matrix& x, int64_t row, int64_t column) -> double {
    return x.data[row * x.row_stride + column];
  };
  Doubles result;
  for (int64_t query = 0; query < head.q.rows; ++query) {
    Doubles weights;
    for (int64_t key = 0; key < head.k.rows; ++key) {
      double score = 0;
      for (int64_t i = 0; i < head.q.columns; ++i)
        score += at(head.q, query, i) * at(head.k, key, i);
      const double mask = head.mask != nullptr ? head.mask[query * head.mask_stride + key] : 0;
      weights.push_back(score * head.scale + mask);
    }
    const double largest = *std::max_element(weights.begin(), weights.end());
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);
    for (int64_t i = 0; i < head.v.columns; ++i) {
      double sum = 0;
      for (int64_t key = 0; key < head.k.rows; ++key) sum += weights[key] * at(head.v, key, i);
      result.push_back(sum / total);
    }
  }
  return result;
}

TEST_P(Kernel, attention_matches_a_double_reference) {
  for (int round = 0; round < 150; ++round) {
    const int64_t queries = one_of({1, between(1, 60)});
    const int64_t keys = one_of({1, between(1, 20), between(1, 140)});
    const int64_t depth = one_of({1, 32, between(1, 40)});
    const int64_t value_depth = one_of({32, between(1, 40)});
    const int64_t stride = 41;
    const Floats q = random_floats((queries - 1) * stride + depth, 2);
    const Floats k = random_floats((keys - 1) * stride + depth, 2);
    const Floats v = random_floats((keys - 1) * stride + value_depth);
    const int64_t mask_stride = one_of({0, keys});
    const Floats mask = random_floats((queries - 1) * mask_stride + keys);
    const float silence = between(0, 1) == 1 ? -INFINITY : -3.4e38F;
    const int64_t audible = one_of({keys, between(0, keys)});
    for (int64_t i = 0; i < mask.size(); ++i) {
      if (between(0, 3) == 0 || i % keys >= audible) mask[i] = silence;
    }
    const Floats output(queries * value_depth);
    const AttentionHead head{{q.data(), queries, depth, stride},
                             {k.data(), keys, depth, stride},
                             {v.data(), keys, value_depth, stride},
                             between(0, 2) > 0 ? mask.data() : nullptr,
                             mask_stride,
                             0.3F,
                             output.data(),
                             value_depth};
    const Floats scratch(kernels().attention_scratch_floats(keys, depth, value_depth));
    kernels().attend(head, scratch.data());
    ASSERT_TRUE(is_near(output, attention_reference(head), 1e-5)) << queries << " x " << keys;
  }
}

}  // namespace
}  // namespace sprat::kernels
