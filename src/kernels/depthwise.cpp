// Convolution with one filter for each channel.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Neighbouring outputs that share their loads. With a row of seven weights and one input, they
// fill sixteen registers.
constexpr int kOutputs = 7;

// Where a tile of outputs reads.
struct Tile {
  const float* image;
  const float* weights;
  int64_t y;
  int64_t x;
  Range taps_y;  // Those that fall inside the image.
};

// kTaps is the window's width, or 0 for any window, whose taps then share no loads.
template <int kTaps, int kStride, bool kInside, class Lanes>
HWY_INLINE void accumulate(const Sweep& sweep, const Tile& tile, Lanes lanes, int64_t channel,
                           Vector (&sums)[kOutputs]) {
  const int64_t channels = sweep.channels;
  const int64_t left = sweep.x.position(tile.x, 0);
  for (int64_t tap_y = tile.taps_y.begin; tap_y < tile.taps_y.end; ++tap_y) {
    const float* row = tile.image + sweep.row_offset(sweep.y.position(tile.y, tap_y)) + channel;
    const float* weights = tile.weights + tap_y * sweep.x.kernel * channels + channel;
    if constexpr (kTaps == 0) {
      for (int64_t tap = 0; tap < sweep.x.kernel; ++tap) {
        const Vector weight = lanes.load(weights + tap * channels);
        SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i) {
          const int64_t column = sweep.x.position(tile.x + i, tap);
          if (!kInside && !sweep.x.is_inside(column)) continue;
          sums[i] = hn::MulAdd(lanes.load(row + column * channels), weight, sums[i]);
        }
      }
    } else {
      Vector taps[kTaps];
      SPRAT_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
        taps[tap] = lanes.load(weights + tap * channels);
      }
      SPRAT_UNROLL for (int column = 0; column < (kOutputs - 1) * kStride + kTaps; ++column) {
        if (!kInside && !sweep.x.is_inside(left + column)) continue;
        const Vector input = lanes.load(row + (left + column) * channels);
        SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i) {
          const int tap = column - i * kStride;
          if (tap >= 0 && tap < kTaps) sums[i] = hn::MulAdd(input, taps[tap], sums[i]);
        }
      }
    }
  }
}

template <int kTaps, int kStride, bool kInside, class Lanes>
HWY_INLINE void convolve_vector(const Sweep& sweep, const Tile& tile, const Epilogue& epilogue,
                                Lanes lanes, int64_t channel, float* output) {
  Vector sums[kOutputs];
  SPRAT_UNROLL for (Vector& sum : sums) sum = zeros();
  accumulate<kTaps, kStride, kInside>(sweep, tile, lanes, channel, sums);
  const Vector bias = bias_at(epilogue, lanes, channel);
  SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i) {
    if (!kInside && tile.x + i >= sweep.x.output) break;
    store_result(epilogue, lanes, sums[i] + bias, output, i * sweep.channels + channel);
  }
}

// The operands are copies, so that the compiler knows that no store changes them.
template <int kTaps, int kStride, bool kInside>
HWY_NOINLINE void convolve_vectors(const Sweep sweep, const Tile tile, const Epilogue epilogue,
                                   float* output) {
  for (int64_t channel = 0; channel + kLanes <= sweep.channels; channel += kLanes) {
    convolve_vector<kTaps, kStride, kInside>(sweep, tile, epilogue, Whole{}, channel, output);
  }
}

template <int kTaps, int kStride>
void convolve_tile(const Sweep& sweep, const Tile& tile, const Epilogue& epilogue, float* output) {
  const int64_t last = tile.x + kOutputs - 1;
  if (last < sweep.x.output && sweep.x.position(tile.x, 0) >= 0 &&
      sweep.x.position(last, sweep.x.kernel - 1) < sweep.x.input) {
    convolve_vectors<kTaps, kStride, true>(sweep, tile, epilogue, output);
  } else {
    convolve_vectors<kTaps, kStride, false>(sweep, tile, epilogue, output);
  }
}

auto tile_kernel(const Slide& x) {
  const auto is = [&](int64_t taps, int64_t stride) {
    return x.kernel == taps && x.stride == stride && x.dilation == 1;
  };
  if (is(3, 1)) return convolve_tile<3, 1>;
  if (is(3, 2)) return convolve_tile<3, 2>;
  if (is(5, 1)) return convolve_tile<5, 1>;
  if (is(5, 2)) return convolve_tile<5, 2>;
  if (is(7, 1)) return convolve_tile<7, 1>;
  return convolve_tile<0, 0>;
}

}  // namespace

void depthwise(const Sweep& sweep, const float* images, const float* weights,
               const Epilogue& epilogue, Range rows, float* output) {
  const auto convolve = tile_kernel(sweep.x);
  const int64_t channels = sweep.channels;
  const int64_t tail = channels % kLanes;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t y = row % sweep.y.output;
    Tile tile{images + row / sweep.y.output * sweep.input_image(), weights, y, 0,
              sweep.y.taps_inside(y)};
    for (; tile.x < sweep.x.output; tile.x += kOutputs) {
      const int64_t offset = ((row - rows.begin) * sweep.x.output + tile.x) * channels;
      const Epilogue here = epilogue.at(offset, 0);
      convolve(sweep, tile, here, output + offset);
      if (tail > 0) {
        convolve_vector<0, 0, false>(sweep, tile, here, Part{tail}, channels - tail,
                                     output + offset);
      }
      const int64_t count = std::min<int64_t>(kOutputs, sweep.x.output - tile.x) * channels;
      finish_activation(epilogue.activation, output + offset, 1, count, count);
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
