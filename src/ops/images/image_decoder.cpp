#include "ops/images/codecs.h"
#include "ops/rules.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view start;
  Tensor (*decode)(std::string_view file, const Allocator& allocator);
};

constexpr auto kFormats = std::to_array<Format>({
    {"\xff\xd8\xff", images::decode_jpeg},
    {"\0\0\0\x0cjP"sv, images::decode_jpeg2000},
    {"\xff\x4f\xff\x51", images::decode_jpeg2000},
    {"\x89PNG", images::decode_png_bmp_or_pnm},
    {"BM", images::decode_png_bmp_or_pnm},
    {"P5", images::decode_png_bmp_or_pnm},
    {"P6", images::decode_png_bmp_or_pnm},
    {"II", images::decode_tiff},
    {"MM", images::decode_tiff},
    {"RIFF", images::decode_webp},
});

Tensor decode(const Tensor& bytes, const Allocator& allocator) {
  expect_dtype(bytes, DType::kUint8);
  if (!std::in_range<int>(bytes.count())) fail(Fault::kLimit, "an image file must be under 2 GiB");
  const std::string_view file(bytes.data<char>(), bytes.bytes());
  for (const Format& format : kFormats) {
    if (file.starts_with(format.start)) return format.decode(file, allocator);
  }
  fail(Fault::kInput, "the bytes are not a BMP, JPEG, JPEG 2000, PNG, PGM, PPM, TIFF or WebP file");
}

enum class Pixels { kRgb, kBgr, kGrey };

Computation prepare_decoder(const Node& node) {
  const auto form = choice<Pixels>(node.attributes, "pixel_format", {"RGB", "BGR", "Grayscale"});
  return {[form](const Call& call) {
    const Tensor decoded = decode(call.tensor(0), call.allocator);
    const Shape& shape = decoded.shape();
    Tensor image =
        images::canvas(shape[0], shape[1], form == Pixels::kGrey ? 1 : 3, call.allocator);
    auto* next = image.data<uint8_t>();
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      const uint8_t* rgb = decoded.data<uint8_t>() + i * shape[2];
      if (form == Pixels::kGrey) {
        *next++ = images::grey_of(rgb);
      } else {
        next = form == Pixels::kRgb ? std::copy_n(rgb, 3, next)
                                    : std::reverse_copy(rgb, rgb + 3, next);
      }
    }
    return only(std::move(image));
  }};
}

constexpr std::array kOperators{
    Operator{.name = "ImageDecoder", .attributes = "pixel_format", .prepare = prepare_decoder},
};

}  // namespace

std::span<const Operator> image_operators() { return kOperators; }

}  // namespace sprat::ops
