#include <cmath>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

TEST_P(Kernel, patches_hold_the_window_and_zeros_for_padding) {
  for (int round = 0; round < 200; ++round) {
    const auto slide = [&] {
      return random_slide(between(1, 4), between(1, 3), one_of({1, 1, 2}));
    };
    const Sweep sweep{slide(), slide(), one_of({1, 3, between(1, 20)})};
    const int64_t images = between(1, 2);
    const int64_t channels = one_of({sweep.channels, between(1, sweep.channels)});
    const int64_t pixels = images * sweep.output_pixels();
    const int64_t patch = sweep.y.kernel * sweep.x.kernel * channels;
    const Floats x = random_floats(images * sweep.input_image());
    const Floats patches(pixels * patch);
    const int64_t cut = between(0, pixels);
    kernels().gather_patches(sweep, x.data(), channels, {cut, pixels}, &patches[cut * patch]);
    kernels().gather_patches(sweep, x.data(), channels, {0, cut}, patches.data());

    Doubles expected(patches.size());
    for_each_tap(sweep, images, [&](int64_t pixel, int64_t tap, int64_t offset) {
      std::copy_n(&x[offset], channels, &expected[pixel * patch + tap * channels]);
    });
    ASSERT_TRUE(is_near(patches, expected, 0)) << "round " << round;
  }
}

TEST_P(Kernel, depthwise_matches_a_double_reference) {
  for (int round = 0; round < 200; ++round) {
    const auto slide = [&] {
      return random_slide(one_of({3, 5, 7, between(1, 9)}), one_of({1, 2, between(1, 3)}),
                          one_of({1, 1, 1, 2}));
    };
    const Sweep sweep{slide(), slide(), one_of({16, between(1, 37)})};
    const int64_t channels = sweep.channels;
    const int64_t images = between(1, 2);
    const Floats x = random_floats(images * sweep.input_image());
    const Floats weights = random_floats(sweep.y.kernel * sweep.x.kernel * channels);
    const Floats y(images * sweep.output_pixels() * channels);
    const RandomEpilogue ending = random_epilogue(y.size(), channels);
    const int64_t rows = images * sweep.y.output;
    const int64_t cut = between(0, rows);
    for (const Range part : {Range{cut, rows}, Range{0, cut}}) {
      const int64_t offset = part.begin * sweep.x.output * channels;
      kernels().depthwise(sweep, x.data(), weights.data(), ending.epilogue.at(offset, 0), part,
                          &y[offset]);
    }

    Doubles expected(y.size());
    for_each_tap(sweep, images, [&](int64_t pixel, int64_t tap, int64_t offset) {
      for (int64_t c = 0; c < channels; ++c) {
        expected[pixel * channels + c] += double{x[offset + c]} * weights[tap * channels + c];
      }
    });
    for (int64_t i = 0; i < y.size(); ++i) expected[i] = ending.apply(expected[i], i, i % channels);
    ASSERT_TRUE(is_near(y, expected, 1e-5)) << "round " << round;
  }
}

std::vector<WinogradTiles::Corner> corners_of(const WinogradTiles& tiles) {
  std::vector<WinogradTiles::Corner> corners;
  for (int64_t i = tiles.tiles.begin; i < tiles.tiles.end; ++i) corners.push_back(tiles.corner(i));
  return corners;
}

// With one filter for each channel, the product at each point is a single multiplication.
TEST_P(Kernel, winograd_transforms_compose_to_a_convolution) {
  for (int round = 0; round < 150; ++round) {
    const int64_t step = one_of({1, 1, 1, 2});
    const auto slide = [&] { return random_slide(3, step, step == 1 ? one_of({1, 1, 2, 5}) : 1); };
    const Sweep sweep{slide(), slide(), round % 50 == 0 ? 531 : one_of({16, between(1, 37)})};
    const int64_t channels = sweep.channels;
    const int64_t images = between(1, 2);
    WinogradTiles tiles{sweep, step == 2 ? 4 : one_of({2, 4}), {}};
    const int64_t count = images * tiles.per_image();
    const Floats x = random_floats(images * sweep.input_image());
    const Floats taps = random_floats(9 * channels);
    const Floats y(images * sweep.output_pixels() * channels);
    const RandomEpilogue ending = random_epilogue(y.size(), channels);

    const Floats weights(tiles.weight_sets() * channels);
    kernels().winograd_weights(tiles, taps.data(), channels, weights.data(), channels);
    const int64_t cut = between(0, count);
    for (const Range part : {Range{cut, count}, Range{0, cut}}) {
      tiles.tiles = part;
      const int64_t stride = part.size() * channels;
      const Floats points(tiles.points() * stride);
      std::array<bool, 1024> has_outlier{};
      kernels().winograd_input(tiles, corners_of(tiles).data(), x.data(), points.data(), stride,
                               has_outlier.data());
      ASSERT_EQ(std::count(has_outlier.begin(), has_outlier.end(), true), 0);
      for (int64_t i = 0; i < points.size(); ++i) {
        const int64_t set = tiles.weight_set(i / stride / tiles.side(), i / stride % tiles.side());
        points[i] *= weights[set * channels + i % channels];
      }
      kernels().winograd_output(tiles, corners_of(tiles).data(), points.data(), stride, channels,
                                ending.epilogue, y.data(), channels);
    }

    Doubles expected(y.size());
    for_each_tap(sweep, images, [&](int64_t pixel, int64_t tap, int64_t offset) {
      for (int64_t c = 0; c < channels; ++c) {
        expected[pixel * channels + c] += double{x[offset + c]} * taps[tap * channels + c];
      }
    });
    for (int64_t i = 0; i < y.size(); ++i) expected[i] = ending.apply(expected[i], i, i % channels);
    ASSERT_TRUE(is_near(y, expected, 1e-5)) << "round " << round;
  }
}

TEST_P(Kernel, winograd_flags_the_tiles_that_hold_an_outlier) {
  const Slide slide{12, 12, 3, 1, 1, 1, 1};
  const WinogradTiles tiles{{slide, slide, 19}, 4, {0, 9}};
  const Floats points(tiles.points() * 9 * 19);
  for (const float spread : {1.0F, 1e5F}) {
    for (const float outlier : {-9999 * spread, 3e38F, NAN, INFINITY}) {
      const Floats x = random_floats(tiles.sweep.input_image(), spread);
      x[(3 * 12 + 6) * 19 + between(0, 18)] = outlier;
      std::array<bool, 9> flags{};
      kernels().winograd_input(tiles, corners_of(tiles).data(), x.data(), points.data(), 9 * 19,
                               flags.data());
      EXPECT_EQ(flags, (std::array{false, true, false, false, true, false, false, false, false}));
    }
  }
}

TEST_P(Kernel, pooling_matches_a_double_reference) {
  for (int round = 0; round < 300; ++round) {
    const auto slide = [&] {
      return random_slide(between(1, 4), between(1, 3), one_of({1, 1, 2}));
    };
    const Sweep sweep{slide(), slide(), between(1, 37)};
    const auto pooling = static_cast<Pooling>(between(0, 2));
    const int64_t channels = sweep.channels;
    const int64_t images = between(1, 2);
    const Floats x = random_floats(images * sweep.input_image());
    x[between(0, x.size() - 1)] = NAN;
    const Floats y(images * sweep.output_pixels() * channels);
    kernels().pool(pooling, sweep, x.data(), {0, images * sweep.y.output}, y.data());

    Doubles expected(y.size(), pooling == Pooling::kMax ? -INFINITY : 0);
    Doubles counts(y.size());
    for_each_tap(sweep, images, [&](int64_t pixel, int64_t /*tap*/, int64_t offset) {
      for (int64_t c = 0; c < channels; ++c) {
        double& result = expected[pixel * channels + c];
        const double value = x[offset + c];
        const bool sums = pooling != Pooling::kMax || std::isnan(value);
        result = sums ? result + value : std::max(result, value);
        ++counts[pixel * channels + c];
      }
    });
    for (int64_t i = 0; i < y.size() && pooling != Pooling::kMax; ++i) {
      expected[i] /= pooling == Pooling::kAverage ? counts[i] : sweep.y.kernel * sweep.x.kernel;
    }
    ASSERT_TRUE(is_near(y, expected, 1e-6)) << "round " << round;
  }
}

TEST_P(Kernel, row_sums_match_a_double_reference) {
  for (int round = 0; round < 100; ++round) {
    const int64_t rows = between(1, 40);
    const int64_t columns = between(1, 70);
    const Floats x = random_floats(rows * columns);
    const Floats sums(columns);
    kernels().sum_rows({x.data(), rows, columns, columns}, 0.25F, sums.data());
    Doubles expected(columns);
    for (int64_t i = 0; i < x.size(); ++i) expected[i % columns] += 0.25 * x[i];
    ASSERT_TRUE(is_near(sums, expected, 1e-5)) << rows << " x " << columns;
  }
}

}  // namespace
}  // namespace sprat::kernels
