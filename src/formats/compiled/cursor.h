#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "core/checked.h"

namespace sprat::compiled {

// Reads little-endian fields in order, as TVM writes them: a list or a string starts with its
// length in eight bytes. Reading past the end is a model error.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t count, size_t width = 1) {
    if (count > rest_.size() / width) fail(Fault::kModel, "it is truncated or damaged");
    const std::string_view part = rest_.substr(0, count * width);
    rest_.remove_prefix(part.size());
    return part;
  }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  template <class T>
  std::vector<T> read(uint64_t count) {
    const std::string_view part = take(count, sizeof(T));
    std::vector<T> values(count);
    std::copy(part.begin(), part.end(), reinterpret_cast<char*>(values.data()));
    return values;
  }

  uint64_t length() { return read<uint64_t>(); }
  std::string_view text() { return take(length()); }

  std::vector<std::string_view> texts() {
    std::vector<std::string_view> all;
    for (uint64_t count = length(); count > 0; --count) all.push_back(text());
    return all;
  }

 private:
  std::string_view rest_;
};

}  // namespace sprat::compiled
