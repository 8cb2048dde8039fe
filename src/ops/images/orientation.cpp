#include "ops/images/orientation.h"

#include <algorithm>
#include <array>

#include "ops/images/fields.h"

namespace sprat::ops::images {
namespace {

using namespace std::string_view_literals;

// A segment is 0xff, its kind, and a length that counts itself. The pixels' own comes last.
std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::string_view kExif = "Exif\0\0"sv;
  for (size_t at = 2; number(file, at, 1) == 0xff && number(file, at + 1, 1) != 0xda;) {
    if (number(file, at + 1, 1) == 0xff) {
      ++at;  // Padding.
      continue;
    }
    const size_t length = std::max<size_t>(number(file, at + 2, 2), 2);
    const std::string_view body = part(file, at + 4, length - 2);
    if (number(file, at + 1, 1) == 0xe1 && body.starts_with(kExif))
      return body.substr(kExif.size());
    at += 2 + length;
  }
  return {};
}

std::string_view exif_of_png(std::string_view file) {
  for (Chunk chunk(file); chunk.start() < file.size(); chunk = chunk.next()) {
    if (chunk.kind() == "eXIf") return chunk.body();
  }
  return {};
}

// The block is a TIFF file, whose first directory has entries of a tag, a type, a count and a
// value.
size_t orientation_tag(std::string_view exif) {
  constexpr size_t kOrientation = 0x0112;
  constexpr size_t kLong = 4;
  const auto read = [&](size_t at, size_t size) {
    return number(exif, at, size, exif.starts_with("MM"));
  };
  const size_t directory = read(4, 4);
  for (size_t i = 0; i < read(directory, 2); ++i) {
    const size_t entry = directory + 2 + 12 * i;
    if (read(entry, 2) == kOrientation) return read(entry + 8, read(entry + 2, 2) == kLong ? 4 : 2);
  }
  return 1;
}

}  // namespace

Orientation orientation_of(std::string_view file) {
  constexpr std::array<Orientation, 9> kByTag{{{},
                                               {},
                                               {true, false, false},
                                               {true, true, false},
                                               {false, true, false},
                                               {false, false, true},
                                               {false, true, true},
                                               {true, true, true},
                                               {true, false, true}}};
  const size_t tag =
      orientation_tag(file.starts_with("\x89PNG") ? exif_of_png(file) : exif_of_jpeg(file));
  return kByTag[tag < kByTag.size() ? tag : 0];
}

}  // namespace sprat::ops::images
