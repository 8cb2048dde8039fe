// PNG, BMP and PNM files, with the checks that stb leaves out.
#include <stb/stb_image.h>
#include <zlib.h>

#include <utility>

#include "core/checked.h"
#include "ops/images/codecs.h"
#include "ops/images/fields.h"

namespace sprat::ops::images {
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

// For an index past the end of a palette, stb gives whatever is on its stack. So where a palette is
// short, these two return the file with black added to it, as viewers show it. Otherwise nothing.
std::string checked_png(std::string_view file) {
  constexpr size_t kPaletteBytes = 256 * size_t{3};
  std::string filled;
  bool has_palette = false;
  for (Chunk chunk(file); chunk.kind() != "IEND"; chunk = chunk.next()) {
    expect_decoded(chunk.end() <= file.size());
    const bool decides_pixels = chunk.kind()[0] < 'a' || chunk.kind() == "tRNS";
    if (!decides_pixels) continue;
    expect_decoded(crc32_z(0, bytes_of(chunk.summed()), chunk.summed().size()) == chunk.checksum());
    if (chunk.kind() != "PLTE") continue;
    const size_t size = chunk.body().size();
    expect_decoded(!std::exchange(has_palette, true) && size > 0 && size % 3 == 0);
    if (size >= kPaletteBytes) continue;
    filled = file;
    filled.insert(chunk.end() - 4, kPaletteBytes - size, '\0');
    filled.replace(chunk.start(), 4, {0, 0, kPaletteBytes >> 8, 0});
  }
  return filled;
}

std::string checked_bmp(std::string_view file, int64_t rows, int64_t columns) {
  const auto field = [&](size_t at, size_t size) { return number(file, at, size, false); };
  constexpr size_t kPixelsField = 10;
  const size_t pixels_at = field(kPixelsField, 4);
  const size_t palette_at = 14 + field(14, 4);
  const bool is_oldest = field(14, 4) == 12;
  const size_t bits = field(is_oldest ? 24 : 28, 2);
  expect_decoded(pixels_at >= palette_at &&
                 pixels_at + rows * divide_up<size_t>(columns * bits, 8) <= file.size());
  if (bits > 8) return {};
  // In the oldest kind of file, stb counts four colours too few.
  const size_t wanted = palette_at + (is_oldest ? (size_t{3} << bits) + 12 : size_t{4} << bits);
  if (pixels_at >= wanted) return {};
  std::string filled(file);
  filled.insert(pixels_at, wanted - pixels_at, '\0');
  filled.replace(kPixelsField, 2, {static_cast<char>(wanted), static_cast<char>(wanted >> 8)});
  return filled;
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
  std::string filled;
  if (file.starts_with("BM")) {
    filled = checked_bmp(file, pixels.shape()[0], width);
  } else if (file.starts_with('P')) {
    // stb does not scale by the largest value, which ends the header.
    const size_t samples = pixels.bytes() / depth * channels;
    expect_decoded(samples < file.size() &&
                   file.substr(0, file.size() - samples - 1).ends_with("255"));
  } else {
    filled = checked_png(file);
  }
  Reader reader{filled.empty() ? file : filled};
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
