// Conversions between bytes and numbers, and each target's table of quantised kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantised.cpp"
#include <hwy/foreach_target.h>

#include <limits>
#include <string_view>

#include "kernels/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

void quantise(const float* x, int64_t count, const ByteScale& scale, uint8_t* y) {
  const Quantiser quantiser(scale);
  for_vectors(count, [=](auto lanes, int64_t i)
                         SPRAT_LAMBDA { store_bytes(lanes, quantiser(lanes.load(x + i)), y + i); });
}

void dequantise(const uint8_t* x, int64_t count, const ByteScale& scale, float* y) {
  const Dequantiser dequantiser(scale);
  for_vectors(count, [=](auto lanes, int64_t i) SPRAT_LAMBDA {
    lanes.store(dequantiser(load_integers(lanes, x + i)), y + i);
  });
}

void add_bytes(const uint8_t* a, const uint8_t* b, int64_t count,
               const std::array<ByteScale, 3>& scales, const Activation& bounds, uint8_t* y) {
  const Dequantiser left(scales[0]);
  const Dequantiser right(scales[1]);
  const Quantiser quantiser(scales[2]);
  for_vectors(count, [=](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector sum = left(load_integers(lanes, a + i)) + right(load_integers(lanes, b + i));
    store_bytes(lanes, quantiser(clamped(sum, bounds)), y + i);
  });
}

Extremes extremes(const float* x, int64_t count) {
  Vector low = zeros();
  Vector high = zeros();
  auto has_nan = hn::IsNaN(low);
  for_vectors(count, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    const Vector next = lanes.load(x + i);
    low = hn::Min(low, next);
    high = hn::Max(high, next);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
  });
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (!hn::AllFalse(kTag, has_nan)) return {kNan, kNan};
  return {hn::GetLane(hn::MinOfLanes(kTag, low)), hn::GetLane(hn::MaxOfLanes(kTag, high))};
}

const QuantisedKernels* quantised_table() {
  static const QuantisedKernels kernels{multiply_integers, quantise,     dequantise,    add_bytes,
                                        extremes,          decode_panel, multiply_coded};
  return &kernels;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

bool take_step(std::span<int16_t> rest, int8_t* step) {
  int left = 0;
  for (size_t i = 0; i < rest.size(); i += 2) {
    const int first = std::clamp<int>(rest[i], -128, 127);
    const int second = std::clamp(std::clamp<int>(rest[i + 1], -128, 127), -kMostPairSum - first,
                                  kMostPairSum - first);
    step[i] = static_cast<int8_t>(first);
    step[i + 1] = static_cast<int8_t>(second);
    rest[i] = static_cast<int16_t>(rest[i] - first);
    rest[i + 1] = static_cast<int16_t>(rest[i + 1] - second);
    left |= rest[i] | rest[i + 1];
  }
  return left == 0;
}

const QuantisedKernels& quantised(const Kernels& kernels) {
  using Table = const QuantisedKernels* (*)();
  static const std::array<std::pair<std::string_view, Table>, 5> tables{{
      {"avx512", HWY_CHOOSE_AVX3(quantised_table)},
      {"avx2", HWY_CHOOSE_AVX2(quantised_table)},
      {"sse4", HWY_CHOOSE_SSE4(quantised_table)},
      {"neon", HWY_CHOOSE_NEON(quantised_table)},
      {"scalar", HWY_CHOOSE_FALLBACK(quantised_table)},
  }};
  for (const auto& [name, table] : tables) {
    if (name == kernels.name) return *table();
  }
  fail(Fault::kInternal, "there are no quantised kernels for {}", kernels.name);
}

}  // namespace sprat::kernels
#endif
