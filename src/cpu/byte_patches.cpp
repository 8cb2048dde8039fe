#include "cpu/byte_patches.h"

#include <cstring>

namespace sprat::cpu {
namespace {

template <int64_t kSize>
void copy_in(const uint8_t* from, int64_t count, uint8_t* to) {
  for (int64_t i = 0; i < count - kSize; i += kSize) std::memcpy(to + i, from + i, kSize);
  std::memcpy(to + count - kSize, from + count - kSize, kSize);
}

// Short runs are common, and a call to memcpy would cost more than they do.
inline void copy_run(const uint8_t* from, int64_t count, uint8_t* to) {
  if (count >= 8 && count < 16) return copy_in<8>(from, count, to);
  if (count >= 16 && count <= 128) return copy_in<16>(from, count, to);
  std::memcpy(to, from, count);
}

}  // namespace

void gather_bytes(const kernels::Sweep& sweep, const uint8_t* images, int64_t channels,
                  uint8_t zero_point, kernels::Range pixels, uint8_t* patches, int64_t depth) {
  // Copies, since a store of bytes could be taken to change them.
  const kernels::Slide y = sweep.y;
  const kernels::Slide x = sweep.x;
  const int64_t stride = sweep.channels;
  const bool taps_adjoin = x.dilation == 1 && channels == stride;
  const bool is_filled_out = y.kernel * x.kernel * channels < depth;
  if (is_filled_out) std::memset(patches, zero_point, pixels.size() * depth);
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t row = pixel / x.output % y.output;
    const uint8_t* image = images + pixel / sweep.output_pixels() * sweep.input_image();
    const kernels::Range down = y.taps_inside(row);
    for (int64_t column = pixel % x.output; column < x.output && pixel < pixels.end;
         ++column, ++pixel, patches += depth) {
      const kernels::Range across = x.taps_inside(column);
      if (!is_filled_out && (down.size() < y.kernel || across.size() < x.kernel)) {
        std::memset(patches, zero_point, depth);
      }
      const int64_t taps = taps_adjoin ? across.size() : 1;
      for (int64_t j = across.begin; j < across.end; j += taps) {
        for (int64_t i = down.begin; i < down.end; ++i) {
          copy_run(image + (y.position(row, i) * x.input + x.position(column, j)) * stride,
                   taps * channels, patches + (i * x.kernel + j) * channels);
        }
      }
    }
  }
}

}  // namespace sprat::cpu
