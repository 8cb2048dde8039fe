// Kernels for convolutions along one axis.
#pragma once

#include <array>
#include <numbers>

#include "kernels/kernels.h"

namespace sprat::kernels {

// Winograd's F(4, points - 3) along one axis gives four outputs from 5 to 8 points. They are some
// pairs of p and -p, then infinity and, if their number is even, 0.
inline constexpr int64_t kSignalTile = 4;
inline constexpr int64_t kMostSignalPoints = 8;

constexpr int64_t pair_count(int64_t points) { return (points - 1) / 2; }

// Points close to 1, in reciprocal pairs, keep the rounding error small.
constexpr double pair_point(int64_t points, int64_t pair) {
  using std::numbers::sqrt2;
  return pair_count(points) == 2 ? std::array{1 / sqrt2, sqrt2}[pair]
                                 : std::array{0.5, 1.0, 2.0}[pair];
}

// Up to this magnitude, no input swamps its neighbours.
inline constexpr float kHarmlessInput = 256;

// Consecutive tiles of a sequence whose samples are rows of channels.
struct SignalTiles {
  int64_t points;
  Range tiles;
  int64_t first;   // The sample at which tile 0 starts. Those outside the sequence are zeros.
  int64_t length;  // Of the sequence.
  int64_t stride;  // Floats from one sample to the next.
  int64_t channels;
};

// Some channels of one group of a filter's taps, for one panel of filters.
struct SignalWeights {
  int64_t points;
  const float* first_tap;  // [channel][Kernels::panel], as is each point.
  int64_t taps;            // At most points - 3.
  int64_t tap_stride;
  int64_t channels;
  int64_t point_stride;
};

struct SignalKernels {
  // Writes [point][tile][channel], and returns whether every input is harmless.
  bool (*spread)(const SignalTiles& tiles, const float* x, float* points);

  // The way back. Samples outside the sequence are not written.
  void (*gather)(const SignalTiles& tiles, const float* points, const Epilogue& epilogue, float* y);

  void (*weigh)(const SignalWeights& weights, float* points);
};

// Those for the same instruction set.
const SignalKernels& signal_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
