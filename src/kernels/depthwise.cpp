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

// Pixels in the padding are read from here, so that a tile has no edge cases.
constexpr int64_t kChunk = 2048;
constexpr std::array<float, kChunk> kPadding{};

// Taller windows are rare enough to go tap by tap.
constexpr int64_t kMostHeight = 9;

// Some channels of one row of outputs.
struct Row {
  const float* image;
  const float* weights;
  int64_t y;
  Range taps_y;  // Those that fall inside the image.
  int64_t channels;
  Epilogue epilogue;
  float* output;
};

template <class Lanes>
HWY_INLINE void store_outputs(const Vector (&sums)[kOutputs], int64_t count, int64_t pixel_stride,
                              const Epilogue& epilogue, Lanes lanes, int64_t channel,
                              float* output) {
  const Vector bias = bias_at(epilogue, lanes, channel);
  if (epilogue.residual != nullptr || count < kOutputs) {
    SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i) {
      if (i < count)
        store_result(epilogue, lanes, sums[i] + bias, output, i * pixel_stride + channel);
    }
  } else if (epilogue.activation.kind == Activation::Kind::kClamp) {
    const Vector low = splat(epilogue.activation.alpha);
    const Vector high = splat(epilogue.activation.beta);
    output += channel;
    SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i, output += pixel_stride) {
      lanes.store(clamp(sums[i] + bias, low, high), output);
    }
  } else {
    output += channel;
    SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i, output += pixel_stride) {
      lanes.store(sums[i] + bias, output);
    }
  }
}

// For windows kTaps wide and whole vectors. The operands are copies, so that the compiler knows
// that no store changes them.
template <int kTaps, int kStride>
HWY_NOINLINE void convolve_shared(const Sweep sweep, const Row row) {
  constexpr int kSpan = (kOutputs - 1) * kStride + kTaps;
  const int64_t stride = sweep.channels;
  const int64_t height = row.taps_y.size();
  const float* first_weights = row.weights + row.taps_y.begin * kTaps * stride;
  const float* starts[kMostHeight];
  for (int64_t i = 0; i < height; ++i) {
    starts[i] = row.image + sweep.row_offset(sweep.y.position(row.y, row.taps_y.begin + i));
  }
  for (int64_t x = 0; x < sweep.x.output; x += kOutputs) {
    const float* pixels[kMostHeight][kSpan];
    const int64_t left = sweep.x.position(x, 0);
    const bool is_inside = left >= 0 && left + kSpan <= sweep.x.input;
    for (int64_t i = 0; i < height; ++i) {
      const float* pixel = starts[i] + left * stride;
      SPRAT_UNROLL for (int column = 0; column < kSpan; ++column, pixel += stride) {
        pixels[i][column] = pixel;
      }
      for (int column = 0; !is_inside && column < kSpan; ++column) {
        if (!sweep.x.is_inside(left + column)) pixels[i][column] = kPadding.data();
      }
    }
    const Epilogue epilogue = row.epilogue.at(x * stride, 0);
    for (int64_t channel = 0; channel < row.channels; channel += kLanes) {
      Vector sums[kOutputs];
      SPRAT_UNROLL for (Vector& sum : sums) sum = zeros();
      const float* weights = first_weights + channel;
      for (int64_t i = 0; i < height; ++i) {
        Vector taps[kTaps];
        SPRAT_UNROLL for (int tap = 0; tap < kTaps; ++tap, weights += stride) {
          taps[tap] = Whole::load(weights);
        }
        SPRAT_UNROLL for (int column = 0; column < kSpan; ++column) {
          const Vector input = Whole::load(pixels[i][column] + channel);
          SPRAT_UNROLL for (int at = 0; at < kOutputs; ++at) {
            const int tap = column - at * kStride;
            if (tap >= 0 && tap < kTaps) sums[at] = hn::MulAdd(input, taps[tap], sums[at]);
          }
        }
      }
      store_outputs(sums, sweep.x.output - x, stride, epilogue, Whole{}, channel,
                    row.output + x * stride);
    }
  }
}

// For any window, whose taps then share no loads.
HWY_NOINLINE void convolve_by_tap(const Sweep sweep, const Row row) {
  const int64_t stride = sweep.channels;
  for (int64_t x = 0; x < sweep.x.output; x += kOutputs) {
    for_vectors(row.channels, [&](auto lanes, int64_t channel) SPRAT_LAMBDA {
      Vector sums[kOutputs];
      SPRAT_UNROLL for (Vector& sum : sums) sum = zeros();
      for (int64_t tap_y = row.taps_y.begin; tap_y < row.taps_y.end; ++tap_y) {
        const float* pixels =
            row.image + sweep.row_offset(sweep.y.position(row.y, tap_y)) + channel;
        for (int64_t tap = 0; tap < sweep.x.kernel; ++tap) {
          const Vector weight =
              lanes.load(row.weights + (tap_y * sweep.x.kernel + tap) * stride + channel);
          SPRAT_UNROLL for (int i = 0; i < kOutputs; ++i) {
            const int64_t column = sweep.x.position(x + i, tap);
            if (!sweep.x.is_inside(column)) continue;
            sums[i] = hn::MulAdd(lanes.load(pixels + column * stride), weight, sums[i]);
          }
        }
      }
      store_outputs(sums, sweep.x.output - x, stride, row.epilogue.at(x * stride, 0), lanes,
                    channel, row.output + x * stride);
    });
  }
}

auto row_kernel(const Sweep& sweep) {
  const auto is = [&](int64_t taps, int64_t stride) {
    return sweep.x.kernel == taps && sweep.x.stride == stride && sweep.x.dilation == 1 &&
           sweep.y.kernel <= kMostHeight;
  };
  if (is(1, 1)) return convolve_shared<1, 1>;
  if (is(3, 1)) return convolve_shared<3, 1>;
  if (is(3, 2)) return convolve_shared<3, 2>;
  if (is(5, 1)) return convolve_shared<5, 1>;
  if (is(5, 2)) return convolve_shared<5, 2>;
  if (is(7, 1)) return convolve_shared<7, 1>;
  return convolve_by_tap;
}

}  // namespace

void depthwise(const Sweep& sweep, const float* images, const float* weights,
               const Epilogue& epilogue, Range rows, float* output) {
  const auto convolve = row_kernel(sweep);
  const int64_t whole = sweep.channels - sweep.channels % kLanes;
  const int64_t floats = sweep.x.output * sweep.channels;
  for (int64_t row = rows.begin; row < rows.end; ++row, output += floats) {
    const int64_t y = row % sweep.y.output;
    const float* image = images + row / sweep.y.output * sweep.input_image();
    const auto part = [&](int64_t first, int64_t count) {
      return Row{image + first,
                 weights + first,
                 y,
                 sweep.y.taps_inside(y),
                 count,
                 epilogue.at((row - rows.begin) * floats + first, first),
                 output + first};
    };
    for (int64_t first = 0; first < whole; first += kChunk) {
      convolve(sweep, part(first, std::min(kChunk, whole - first)));
    }
    if (whole < sweep.channels) convolve_by_tap(sweep, part(whole, sweep.channels - whole));
    finish_activation(epilogue.activation, output, 1, floats, floats);
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
