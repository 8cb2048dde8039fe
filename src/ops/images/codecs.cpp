// The formats whose libraries decode from memory in one call.
#include "ops/images/codecs.h"

#include <stb/stb_image.h>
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
  expect_decoded(SPRAT_CODEC(kCodec, tjDecompress2)(
                     decoder.get(), bytes_of(file), file.size(), pixels.data<uint8_t>(), width, 0,
                     height, TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS) == 0);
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

namespace {

// stb takes a BMP or PNM file that ends early for whole, so this notes any read past the end.
struct Reader {
  std::string_view rest;
  bool ran_out = false;

  static int read(void* self, char* target, int size) {
    auto& reader = *static_cast<Reader*>(self);
    // It fills a buffer of this size ahead of need; any larger read is for pixels.
    constexpr int kReadAhead = 128;
    const size_t count = reader.rest.copy(target, size);
    reader.ran_out |= size == kReadAhead ? count == 0 : count < static_cast<size_t>(size);
    reader.rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  static void skip(void* self, int size) {
    std::string_view& rest = static_cast<Reader*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }

  static int is_at_end(void* self) { return static_cast<Reader*>(self)->rest.empty() ? 1 : 0; }
};

const Codec& stb() {
  static const Codec kCodec("libstb.so.0", "libstb0");
  return kCodec;
}

Tensor decode_with_stb(std::string_view file, int depth, const Allocator& allocator) {
  constexpr stbi_io_callbacks kCallbacks{Reader::read, Reader::skip, Reader::is_at_end};
  const int size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  expect_decoded(SPRAT_CODEC(stb(), stbi_info_from_memory)(bytes_of(file), size, &width, &height,
                                                           &channels) != 0);
  // A BMP that is stored from the top has a negative height.
  Tensor pixels = canvas(std::abs(int64_t{height}), width, depth, allocator);
  if (file.starts_with('P')) {
    // stb does not scale by the largest value, which ends the header.
    const size_t samples = pixels.bytes() / depth * channels;
    expect_decoded(samples < file.size() &&
                   file.substr(0, file.size() - samples - 1).ends_with("255"));
  }
  Reader reader{file};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      SPRAT_CODEC(stb(), stbi_load_from_callbacks)(&kCallbacks, &reader, &width, &height, &channels,
                                                   depth),
      SPRAT_CODEC(stb(), stbi_image_free));
  expect_decoded(decoded && !reader.ran_out && pixels.shape() == Shape{height, width, depth});
  std::copy_n(decoded.get(), pixels.bytes(), pixels.data<uint8_t>());
  return pixels;
}

}  // namespace

Tensor decode_png_bmp_or_pnm(std::string_view file, const Allocator& allocator) {
  const int size = static_cast<int>(file.size());
  expect_decoded(SPRAT_CODEC(stb(), stbi_is_16_bit_from_memory)(bytes_of(file), size) == 0);
  return decode_with_stb(file, 3, allocator);
}

Tensor decode_png_with_alpha(std::string_view file, const Allocator& allocator) {
  return decode_with_stb(file, 4, allocator);
}

}  // namespace sprat::ops::images
