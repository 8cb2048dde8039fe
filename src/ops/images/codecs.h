// Image files. Each codec's library is opened when a model first meets its format, so that a
// program which decodes no image neither loads nor needs them.
#pragma once

#include <string_view>

#include "core/os.h"
#include "core/tensor.h"

namespace sprat::ops::images {

// Each gives uint8 of shape [height, width, 3 or 4], starting with red, green and blue.
Tensor decode_jpeg(std::string_view file, const Allocator& allocator);
Tensor decode_jpeg2000(std::string_view file, const Allocator& allocator);
Tensor decode_png_bmp_or_pnm(std::string_view file, const Allocator& allocator);
Tensor decode_tiff(std::string_view file, const Allocator& allocator);
Tensor decode_webp(std::string_view file, const Allocator& allocator);

// With a fourth channel of opacity, and with 16 bits rounded down to 8.
Tensor decode_png_with_alpha(std::string_view file, const Allocator& allocator);

// ITU-R BT.601's weights, in 16 bits.
inline uint8_t grey_of(const uint8_t* rgb) {
  return (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + (1 << 15)) >> 16;
}

class Codec {
 public:
  Codec(const char* library, const char* debian_package);

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = os::find_symbol(library_, name);
    if (symbol == nullptr) fail(Fault::kModel, "an image library is too old: it has no {}", name);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* library_;
};

// A function of the library, with the type that its header declares.
#define SPRAT_CODEC(codec, function) (codec).find<decltype(function)>(#function)

// An input error unless a step of decoding has succeeded.
void expect_decoded(bool succeeded);

// Allocated before any decoding, so that a file's claimed size meets the memory limit first.
Tensor canvas(int64_t height, int64_t width, int64_t channels, const Allocator& allocator);

inline const uint8_t* bytes_of(std::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

}  // namespace sprat::ops::images
