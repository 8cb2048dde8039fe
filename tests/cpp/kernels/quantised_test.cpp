#include "kernels/quantised.h"

#include <cmath>
#include <cstring>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

// Elements of any type that end where an unmapped page starts.
template <class T>
class Guarded {
 public:
  explicit Guarded(int64_t count)
      : floats_(divide_up<int64_t>(count * sizeof(T), sizeof(float))), count_(count) {}

  T* data() const { return reinterpret_cast<T*>(floats_.data() + floats_.size()) - count_; }
  T& operator[](int64_t index) const { return data()[index]; }

 private:
  Floats floats_;
  int64_t count_;
};

int32_t number_in(uint8_t byte, const ByteScale& scale) {
  return scale.is_signed ? static_cast<int8_t>(byte) : byte;
}

int32_t quantised_number(float x, const ByteScale& scale) {
  const double low = scale.is_signed ? -128 : 0;
  const double rounded = std::nearbyint(x / scale.scale);
  return static_cast<int32_t>(
      std::isnan(x) ? low : std::clamp(rounded + scale.zero_point, low, low + 255));
}

struct Packed {
  Packed(const std::vector<int16_t>& b, int64_t columns, const Kernels& kernels, Bounded form)
      : sums(round_up(columns, kernels.panel)), bounded(form) {
    const int64_t strip = quantised(kernels).strip;
    const int64_t depth = std::ssize(b) / columns;
    for (int64_t first = 0; first < std::ssize(sums); first += strip) {
      std::vector<int16_t> rest(depth * strip);
      for (int64_t j = 0; j < std::min(strip, columns - first); ++j) {
        for (int64_t k = 0; k < depth; ++k) {
          const int16_t weight = b[k * columns + first + j];
          rest[(k / kQuad * strip + j) * kQuad + k % kQuad] = weight;
          sums[first + j] += weight;
        }
      }
      take_strip(rest, strip, bounded, rows, weights);
      starts.push_back(std::ssize(rows));
    }
  }

  QuadStrips panels() const {
    return {starts.data(), rows.data(), weights.data(), sums.data(), bounded};
  }

  std::vector<int64_t> starts{0};
  std::vector<int32_t> rows;
  std::vector<int8_t> weights;
  std::vector<int32_t> sums;
  Bounded bounded;
};

TEST_P(Kernel, integer_product_is_exact_for_any_bytes) {
  for (int round = 0; round < 200; ++round) {
    const int64_t rows = one_of({1, between(1, 13), between(40, 110)});
    const int64_t depth = kOctet * one_of({1, between(1, 10), between(25, 40)});
    const int64_t columns = one_of({between(1, 20), between(1, 80)});
    // The ends of the ranges are where a sum in 16 bits would saturate.
    const Guarded<uint8_t> a(rows * depth);
    const auto zero_point = static_cast<int32_t>(one_of({0, between(0, 31), between(0, 255)}));
    const int64_t rarity = one_of({1, 1, 30, 300});
    for (int64_t i = 0; i < rows * depth; ++i) {
      a[i] = between(1, rarity) == 1
                 ? one_of({0, 255, between(0, 255)})
                 : std::clamp<int64_t>(
                       zero_point + ((zero_point == 0 ? between(0, 66) : between(-34, 34)) *
                                     (1 + round % 2)),
                       0, 255);
    }
    std::vector<int16_t> b(depth * columns);
    const int64_t most = one_of({127, 255});
    for (int16_t& weight : b)
      weight = static_cast<int16_t>(one_of({127, -128, between(-most, most)}));
    const Packed packed(b, columns, kernels(),
                        between(0, 1) == 0 ? Bounded::kWeights : Bounded::kInputs);
    const Guarded<int32_t> offsets(columns);
    for (int64_t j = 0; j < columns; ++j)
      offsets[j] = round % 3 == 0 ? 0 : static_cast<int32_t>(between(-9999, 9999));
    std::vector<int32_t> expected;
    for (int64_t i = 0; i < rows * columns; ++i) {
      int32_t sum = offsets[i % columns];
      for (int64_t k = 0; k < depth; ++k)
        sum += (a[i / columns * depth + k] - zero_point) * b[k * columns + i % columns];
      expected.push_back(sum);
    }

    const Guarded<int32_t> sums(rows * columns);
    IntegerProduct product{a.data(),        depth,   zero_point,
                           packed.panels(), rows,    columns,
                           sums.data(),     columns, round % 3 == 0 ? nullptr : offsets.data()};
    const Guarded<uint8_t> scratch(integer_scratch_bytes(rows, depth));
    product.scratch = scratch.data();
    quantised(kernels()).multiply(product);
    ASSERT_EQ(std::vector(sums.data(), sums.data() + rows * columns), expected);

    const Floats scales = random_floats(columns, 1e-5F);
    const RandomEpilogue ending = random_epilogue(rows * columns, columns);
    const Floats result(rows * columns);
    product.c = result.data();
    product.scales = {scales.data(), between(0, 1)};
    product.epilogue = ending.epilogue;
    quantised(kernels()).multiply(product);
    const auto scaled = [&](int64_t i) {
      return static_cast<float>(expected[i]) * scales[i % columns * product.scales.step];
    };
    Doubles rescaled;
    for (int64_t i = 0; i < rows * columns; ++i)
      rescaled.push_back(ending.apply(scaled(i), i, i % columns));
    ASSERT_TRUE(is_near(result, rescaled, 1e-5));

    const ByteScale scale{round % 2 == 0, static_cast<int32_t>(between(0, 100)), 0.03F};
    const Guarded<uint8_t> bytes(rows * columns);
    product.c = bytes.data();
    product.epilogue = {};
    product.quantised = &scale;
    quantised(kernels()).multiply(product);
    for (int64_t i = 0; i < rows * columns; ++i) {
      const float ratio = scales[i % columns * product.scales.step] / scale.scale;
      ASSERT_EQ(number_in(bytes[i], scale),
                quantised_number(static_cast<float>(expected[i]) * ratio,
                                 {scale.is_signed, scale.zero_point, 1}));
    }
  }
}

TEST_P(Kernel, each_byte_finds_its_own_entry) {
  const Guarded<uint8_t> table(256);
  for (int64_t i = 0; i < 256; ++i) table[i] = between(0, 255);
  for (const int64_t count : {1, 31, 64, 1000}) {
    const Guarded<uint8_t> x(count);
    const Guarded<uint8_t> y(count);
    for (int64_t i = 0; i < count; ++i) x[i] = i * 37;
    quantised(kernels()).look_up_bytes(table.data(), x.data(), count, y.data());
    for (int64_t i = 0; i < count; ++i) ASSERT_EQ(y[i], table[x[i]]);
  }
}

TEST_P(Kernel, bytes_are_converted_exactly) {
  const QuantisedKernels& set = quantised(kernels());
  for (int64_t count = 1; count < 150; ++count) {
    const bool is_signed = count % 2 == 0;
    const ByteScale scale{is_signed, static_cast<int32_t>(between(0, 255) - (is_signed ? 128 : 0)),
                          count % 3 == 0 ? 0.25F : 0.013F};
    const Floats x = random_floats(count, 2);
    x[between(0, count - 1)] = (static_cast<float>(between(-9, 9)) + 0.5F) * scale.scale;
    x[between(0, count - 1)] *= 1e30F;
    const Extremes found = set.extremes(x.data(), count);
    ASSERT_EQ(found.low, std::min(0.0F, *std::min_element(x.data(), x.data() + count)));
    ASSERT_EQ(found.high, std::max(0.0F, *std::max_element(x.data(), x.data() + count)));
    x[between(0, count - 1)] = NAN;
    ASSERT_TRUE(std::isnan(set.extremes(x.data(), count).high));

    const Guarded<uint8_t> bytes(count);
    const Guarded<uint8_t> sums(count);
    const Floats numbers(count);
    set.quantise(x.data(), count, scale, bytes.data());
    const ByteScale other{!is_signed, 7, 0.02F};
    set.combine_bytes(false, bytes.data(), bytes.data(), count, {scale, other, scale},
                      {Activation::Kind::kClamp, -1, 2}, sums.data());
    set.dequantise(bytes.data(), count, scale, numbers.data());
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_EQ(number_in(bytes[i], scale), quantised_number(x[i], scale));
      ASSERT_EQ(numbers[i],
                static_cast<float>(number_in(bytes[i], scale) - scale.zero_point) * scale.scale);
      const float sum =
          numbers[i] + static_cast<float>(number_in(bytes[i], other) - 7) * other.scale;
      ASSERT_EQ(number_in(sums[i], scale), quantised_number(std::clamp(sum, -1.0F, 2.0F), scale));
    }
  }
}

TEST_P(Kernel, coded_weights_are_decoded_exactly_and_multiplied) {
  const int64_t width = kernels().panel;
  for (int round = 0; round < 60; ++round) {
    const int64_t bits = one_of({2, 4, 8});
    const int64_t block = one_of({16, 32, 128});
    const int64_t blocks = between(1, 4);
    const int64_t depth = block * blocks;
    const Guarded<uint8_t> codes(depth * width * bits / 8);
    for (int64_t i = 0; i < depth * width * bits / 8; ++i) codes[i] = between(0, 255);
    const Floats scales = random_floats(blocks * width);
    const Floats zero_points = random_floats(blocks * width);
    const Floats table = random_floats(16);
    const CodedPanel panel{codes.data(),
                           scales.data(),
                           round % 2 == 0 ? zero_points.data() : nullptr,
                           bits == 4 && round % 3 == 0 ? table.data() : nullptr,
                           bits,
                           block,
                           blocks};
    const Floats a = random_floats(depth);
    const Floats weights(depth * width);
    const Floats sums(width);
    quantised(kernels()).decode_panel(panel, weights.data());
    quantised(kernels()).multiply_coded(a.data(), panel, sums.data());

    Doubles expected(width);
    for (int64_t i = 0; i < depth * width; ++i) {
      const int64_t k = i / width;
      const int64_t at = k / block * width + i % width;
      const int code = codes[k * bits / 8 * width + i % width] >> k * bits % 8 & ((1 << bits) - 1);
      const float zero_point =
          panel.zero_points != nullptr ? zero_points[at] : static_cast<float>(1 << (bits - 1));
      ASSERT_EQ(weights[i],
                (panel.table != nullptr ? table[code] : static_cast<float>(code) - zero_point) *
                    scales[at]);
      expected[i % width] += static_cast<double>(a[k]) * weights[i];
    }
    ASSERT_TRUE(is_near(sums, expected, 1e-5));
  }
}

}  // namespace
}  // namespace sprat::kernels
