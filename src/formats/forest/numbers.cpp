#include "formats/forest/numbers.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

namespace sprat::forest {
namespace {

bool is_separator(char c) { return c == ',' || c == ' ' || (c >= '\t' && c <= '\r'); }

template <class T>
std::vector<T> parse(std::string_view text, std::string_view name) {
  std::vector<T> numbers;
  numbers.reserve(std::min<size_t>(text.size() / 2 + 1, 512));
  const char* const end = text.data() + text.size();
  for (const char* next = text.data();;) {
    while (next != end && is_separator(*next)) ++next;
    if (next == end) return numbers;
    const auto [last, error] = std::from_chars(next, end, numbers.emplace_back());
    if (error == std::errc() && (last == end || is_separator(*last))) {
      next = last;
      continue;
    }
    const std::string_view word(next, std::find_if(next, end, is_separator));
    if (word != "true" && word != "false") {
      fail(Fault::kModel, "\"{}\" has \"{:.40}\" where {} must be", name, word,
           std::is_integral_v<T> ? "an integer" : "a number");
    }
    numbers.back() = word == "true" ? 1 : 0;
    next += word.size();
  }
}

template <class Stored>
Stored byte_swapped(Stored value) {
  if constexpr (sizeof(Stored) == 8) {
    return std::bit_cast<Stored>(__builtin_bswap64(std::bit_cast<uint64_t>(value)));
  } else if constexpr (sizeof(Stored) == 4) {
    return std::bit_cast<Stored>(__builtin_bswap32(std::bit_cast<uint32_t>(value)));
  } else if constexpr (sizeof(Stored) == 2) {
    return static_cast<Stored>(__builtin_bswap16(value));
  } else {
    return value;
  }
}

}  // namespace

template <class T>
std::vector<T> Numbers::as(std::string_view name) const {
  if (dtype == DType::kUndefined) return parse<T>(bytes, name);
  if (std::is_integral_v<T> && FloatTypes::contains(dtype) && !bytes.empty()) {
    fail(Fault::kModel, "\"{}\" must hold integers", name);
  }
  return NumberTypes::dispatch(dtype, [&]<class Stored>(Stored stored) {
    std::vector<T> numbers(bytes.size() / sizeof(Stored));
    const char* next = bytes.data();
    const bool swaps = is_big_endian;
    for (T& number : numbers) {
      std::memcpy(&stored, next, sizeof(Stored));
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these bytes are signed numbers.
      number = static_cast<T>(swaps ? byte_swapped(stored) : stored);
      next += sizeof(Stored);
    }
    return numbers;
  });
}

template std::vector<float> Numbers::as(std::string_view) const;
template std::vector<double> Numbers::as(std::string_view) const;
template std::vector<int64_t> Numbers::as(std::string_view) const;

void refuse_short_file() { fail(Fault::kModel, "it is cut short"); }

}  // namespace sprat::forest
