// DecodeImage and EncodeImage.
#include <stb/stb_image_write.h>
#include <turbojpeg.h>

#include "ops/extensions/domains.h"
#include "ops/images/codecs.h"
#include "ops/rules.h"
#include "ops/table.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using images::Codec;

bool is_blue_first(const Attributes& attributes) {
  return choice_index(attributes, "color_space", {"bgr", "BGR", "rgb", "RGB"}) < 2;
}

Computation prepare_decoder(const Node& node) {
  Node standard;
  standard.attributes.set("pixel_format", is_blue_first(node.attributes) ? "BGR" : "RGB");
  return builtin_operators().builtin("ImageDecoder").prepare(standard);
}

struct Picture {
  const uint8_t* pixels;
  int height;
  int width;
  bool is_blue_first;
};

Tensor file_of(const uint8_t* bytes, int64_t size, const Allocator& allocator) {
  if (bytes == nullptr) fail(Fault::kLimit, "there is no memory to encode the image");
  Tensor file(DType::kUint8, {size}, allocator, "an encoded image");
  std::copy_n(bytes, size, file.data<uint8_t>());
  return file;
}

// With OpenCV's settings, as in onnxruntime-extensions.
Tensor encode_jpeg(const Picture& picture, const Allocator& allocator) {
  static const Codec kCodec("libturbojpeg.so.0", "libturbojpeg0");
  constexpr int kQuality = 95;
  const std::unique_ptr<void, decltype(&tjDestroy)> encoder(SPRAT_CODEC(kCodec, tjInitCompress)(),
                                                            SPRAT_CODEC(kCodec, tjDestroy));
  unsigned long size = SPRAT_CODEC(kCodec, tjBufSize)(picture.width, picture.height, TJSAMP_420);
  const Buffer room = allocator.allocate(size, "an encoded image");
  auto* bytes = room.data<uint8_t>();
  const int status = SPRAT_CODEC(kCodec, tjCompress2)(
      encoder.get(), picture.pixels, picture.width, 0, picture.height,
      picture.is_blue_first ? TJPF_BGR : TJPF_RGB, &bytes, &size, TJSAMP_420, kQuality,
      TJFLAG_ACCURATEDCT | TJFLAG_NOREALLOC);
  if (status != 0) {
    fail(Fault::kInput, "the image cannot be a JPEG file: {}",
         SPRAT_CODEC(kCodec, tjGetErrorStr2)(encoder.get()));
  }
  return file_of(bytes, static_cast<int64_t>(size), allocator);
}

Tensor encode_png(const Picture& picture, const Allocator& allocator) {
  static const Codec kCodec("libstb.so.0", "libstb0");
  const Tensor rgb = images::canvas(picture.height, picture.width, 3, allocator);
  auto* next = rgb.data<uint8_t>();
  for (const uint8_t *pixel = picture.pixels, *end = pixel + rgb.bytes(); pixel != end;
       pixel += 3) {
    next = picture.is_blue_first ? std::reverse_copy(pixel, pixel + 3, next)
                                 : std::copy_n(pixel, 3, next);
  }
  // No exception may pass through the library, so the file goes to memory that is there already.
  // Deflate's fixed codes take at most nine bits for a byte.
  const Buffer room =
      allocator.allocate((rgb.bytes() + picture.height) / 8 * 9 + 1024, "an encoded image");
  std::span<uint8_t> file(room.data<uint8_t>(), room.size());
  const auto keep = [](void* target, void* bytes, int size) {
    auto& into = *static_cast<std::span<uint8_t>*>(target);
    into = static_cast<size_t>(size) <= into.size() ? into.first(size) : std::span<uint8_t>();
    std::copy_n(static_cast<const uint8_t*>(bytes), into.size(), into.data());
  };
  const int is_written = SPRAT_CODEC(kCodec, stbi_write_png_to_func)(
      keep, &file, picture.width, picture.height, 3, rgb.data(), 0);
  return file_of(is_written != 0 ? file.data() : nullptr, std::ssize(file), allocator);
}

Computation prepare_encoder(const Node& node) {
  return {[is_jpeg = choice_index(node.attributes, "format", {"png", "jpg"}) == 1,
           blue_first = is_blue_first(node.attributes)](const Call& call) {
    const Tensor& image = call.tensor(0);
    const Shape& shape = image.shape();
    expect_dtype(image, DType::kUint8);
    if (shape.size() != 3 || shape[2] != 3 || image.count() == 0) {
      fail(Fault::kInput, "its input has shape {}, but must be [height, width, 3] and not empty",
           to_string(shape));
    }
    // The libraries count bytes in an int.
    if (image.count() > 1 << 29) fail(Fault::kLimit, "an image to encode must be at most 512 MiB");
    const Picture picture{image.data<uint8_t>(), static_cast<int>(shape[0]),
                          static_cast<int>(shape[1]), blue_first};
    return only((is_jpeg ? encode_jpeg : encode_png)(picture, call.allocator));
  }};
}

constexpr auto kOperators = in_both_domains(std::array{
    Operator{.name = "DecodeImage", .attributes = "color_space", .prepare = prepare_decoder},
    Operator{.name = "EncodeImage", .attributes = "color_space format", .prepare = prepare_encoder},
});

}  // namespace

std::span<const Operator> image_file_operators() { return kOperators; }

}  // namespace sprat::ops
