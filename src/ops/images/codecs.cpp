// The formats whose libraries decode from memory in one call.
#include "ops/images/codecs.h"

#include <turbojpeg.h>
#include <webp/decode.h>

namespace sprat::ops::images {

Codec::Codec(const char* library, const char* debian_package) {
  std::string cause;
  library_ = os::open_library(library, cause);
  if (library_ != nullptr) return;
  fail(Fault::kModel, "this image needs Debian's package {}: {}", debian_package, cause);
}

void expect_decoded(bool succeeded) {
  if (!succeeded) fail(Fault::kInput, "the image is damaged, or of a kind that is not supported");
}

Tensor canvas(int64_t height, int64_t width, int64_t channels, const Allocator& allocator) {
  constexpr int64_t kMostPixels = 1 << 30;  // As in OpenCV.
  expect_decoded(height > 0 && width > 0);
  if (height > kMostPixels / width) {
    fail(Fault::kLimit, "the image is {} by {}, but the limit is {} pixels", height, width,
         kMostPixels);
  }
  return {DType::kUint8, {height, width, channels}, allocator, "a decoded image"};
}

Tensor decode_jpeg(std::string_view file, const Allocator& allocator) {
  static const Codec kCodec("libturbojpeg.so.0", "libturbojpeg0");
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(SPRAT_CODEC(kCodec, tjInitDecompress)(),
                                                            SPRAT_CODEC(kCodec, tjDestroy));
  int width = 0;
  int height = 0;
  int unused = 0;
  expect_decoded(SPRAT_CODEC(kCodec, tjDecompressHeader3)(decoder.get(), bytes_of(file),
                                                          file.size(), &width, &height, &unused,
                                                          &unused) == 0);
  Tensor pixels = canvas(height, width, 3, allocator);
  // A warning fails the call either way, but only after it has made up all the pixels left.
  constexpr int kFlags = TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS | TJFLAG_STOPONWARNING;
  expect_decoded(SPRAT_CODEC(kCodec, tjDecompress2)(decoder.get(), bytes_of(file), file.size(),
                                                    pixels.data<uint8_t>(), width, 0, height,
                                                    TJPF_RGB, kFlags) == 0);
  return pixels;
}

Tensor decode_webp(std::string_view file, const Allocator& allocator) {
  static const Codec kCodec("libwebp.so.7", "libwebp7");
  int width = 0;
  int height = 0;
  expect_decoded(SPRAT_CODEC(kCodec, WebPGetInfo)(bytes_of(file), file.size(), &width, &height) !=
                 0);
  Tensor pixels = canvas(height, width, 3, allocator);
  expect_decoded(SPRAT_CODEC(kCodec, WebPDecodeRGBInto)(bytes_of(file), file.size(),
                                                        pixels.data<uint8_t>(), pixels.bytes(),
                                                        3 * width) != nullptr);
  return pixels;
}

}  // namespace sprat::ops::images
