// Lists of numbers as the files of forests store them. Faults are model errors.
#pragma once

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "core/dtype.h"

namespace sprat::forest {

template <class T>
std::vector<T> counted(std::vector<T> list, std::string_view name, int64_t count) {
  if (std::ssize(list) != count) {
    fail(Fault::kModel, "\"{}\" has {} entries, but must have {}", name, list.size(), count);
  }
  return list;
}

// Only the lists that a reader asks for are decoded, and straight to the type that it asks for.
struct Numbers {
  std::string_view bytes;

  // Undefined for text, in which commas or blanks part the numbers.
  DType dtype = DType::kUndefined;
  bool is_big_endian = false;

  // T is float, double or int64_t. `name` says which list it is in errors.
  template <class T>
  std::vector<T> as(std::string_view name) const;

  // The same for a list that must have `count` numbers.
  template <class T>
  std::vector<T> as(std::string_view name, int64_t count) const {
    return counted(as<T>(name), name, count);
  }
};

[[noreturn]] void refuse_short_file();

// Reads a binary file from start to end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count, size_t size = 1) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > rest_.size()) refuse_short_file();
    const std::string_view taken(rest_.data(), bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  // In little-endian order.
  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

 private:
  std::string_view rest_;
};

// That a list of `size` has the entries [first, first + count).
inline void check_part(int64_t size, int64_t first, int64_t count, std::string_view name) {
  if (first < 0 || count < 0 || first > size || count > size - first) {
    fail(Fault::kModel, "{} entries from {} on are needed of \"{}\", but it has {}", count, first,
         name, size);
  }
}

template <class T>
std::span<const T> part_of(const std::vector<T>& list, int64_t first, int64_t count,
                           std::string_view name) {
  check_part(std::ssize(list), first, count, name);
  return std::span(list).subspan(first, count);
}

}  // namespace sprat::forest
