// Reading an image file's headers. Whatever lies past the end is empty, or zero.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace sprat::ops::images {

inline std::string_view part(std::string_view bytes, size_t at, size_t size) {
  return bytes.substr(std::min(at, bytes.size()), size);
}

inline size_t number(std::string_view bytes, size_t at, size_t size, bool is_big_endian = true) {
  const std::string_view digits = part(bytes, at, size);
  size_t value = 0;
  for (size_t i = 0; i < size && digits.size() == size; ++i) {
    value = value << 8 | static_cast<uint8_t>(digits[is_big_endian ? i : size - 1 - i]);
  }
  return value;
}

// In a PNG file: the length of its body, its kind, the body, and a checksum of those two.
class Chunk {
 public:
  explicit Chunk(std::string_view file, size_t start = 8) : file_(file), start_(start) {}

  size_t start() const { return start_; }
  size_t end() const { return start_ + length() + 12; }
  Chunk next() const { return Chunk(file_, end()); }

  std::string_view kind() const { return part(file_, start_ + 4, 4); }
  std::string_view body() const { return part(file_, start_ + 8, length()); }
  std::string_view summed() const { return part(file_, start_ + 4, length() + 4); }
  size_t checksum() const { return number(file_, end() - 4, 4); }

 private:
  size_t length() const { return number(file_, start_, 4); }

  std::string_view file_;
  size_t start_;
};

}  // namespace sprat::ops::images
