// Conversions between any two element types.
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>

#include "core/checked.h"
#include "ops/cast.h"
#include "ops/numbers.h"

namespace sprat::ops {
namespace {

// Pairs of types with no loop of their own go through a wide type, this many elements at a time.
constexpr int64_t kBlock = 512;

bool is_integer(DType dtype) {
  const NarrowType* narrow = NarrowType::find(dtype);
  return narrow != nullptr ? narrow->is_integer() : !FloatTypes::contains(dtype);
}

template <class From, class To>
void cast_loop(const void* x, int64_t count, void* y) {
  // Truth values go into vectors only as bytes.
  using Read = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  for (int64_t i = 0; i < count; ++i)
    static_cast<To*>(y)[i] = convert<To>(static_cast<const Read*>(x)[i]);
}

template <class Wide>
void cast_through(DType from, const void* x, int64_t count, DType to, void* y, Rounding rounding) {
  std::array<Wide, kBlock> block;
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t length = std::min(kBlock, count - done);
    cast_elements(from, static_cast<const std::byte*>(x) + done * size_of(from), length,
                  kDTypeOf<Wide>, block.data());
    cast_elements(kDTypeOf<Wide>, block.data(), length, to,
                  static_cast<std::byte*>(y) + done * size_of(to), rounding);
  }
}

template <class T>
bool parse_as(std::string_view text, DType to, void* y, Rounding rounding) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return false;
  cast_elements(kDTypeOf<T>, &number, 1, to, y, rounding);
  return true;
}

void parse(std::string_view given, DType to, void* y, Rounding rounding) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::string_view text = given.substr(0, given.find_last_not_of(kSpaces) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  // A double would lose the last digits of a long integer, or round a float32 twice.
  if (is_integer(to) &&
      (parse_as<int64_t>(text, to, y, rounding) || parse_as<uint64_t>(text, to, y, rounding)))
    return;
  if (to == DType::kFloat32 && parse_as<float>(text, to, y, rounding)) return;
  if (!parse_as<double>(text, to, y, rounding)) {
    fail(Fault::kInput, "the string \"{:.80}\" is not a number", given);
  }
}

// Returns the end of what it has written.
template <class T>
char* spell(T number, char* text) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number)) return fmt::format_to(text, "NaN");
    if (std::isinf(number)) return fmt::format_to(text, "{}INF", number < 0 ? "-" : "");
  }
  return fmt::format_to(text, "{}", +number);
}

Tensor to_strings(const Tensor& x, const Allocator& allocator) {
  if (NarrowType::find(x.dtype()) != nullptr) {
    return to_strings(cast_tensor(x, DType::kFloat32, allocator), allocator);
  }
  constexpr size_t kLongest = sizeof("-2.2250738585072014e-308");
  const Tensor texts(DType::kString, x.shape(), allocator, "a cast");
  const Buffer characters = allocator.allocate(checked_mul<size_t>(x.count(), kLongest), "a cast");
  ComputeTypes::dispatch(x.dtype(), [&]<class T>(T) {
    Text* text = texts.data<Text>();
    char* next = characters.data<char>();
    for (const T number : x.elements<T>()) {
      char* end = spell(number, next);
      *text++ = Text::of({next, end});
      next = end;
    }
  });
  return texts.copy(allocator, "a cast");
}

}  // namespace

bool is_number(DType dtype) {
  return ComputeTypes::contains(dtype) || NarrowType::find(dtype) != nullptr;
}

void cast_elements(DType from, const void* x, int64_t count, DType to, void* y, Rounding rounding) {
  if (ComputeTypes::contains(from) && ComputeTypes::contains(to)) {
    return ComputeTypes::dispatch(from, [&]<class From>(From) {
      return ComputeTypes::dispatch(to, []<class To>(To) { return &cast_loop<From, To>; });
    })(x, count, y);
  }
  const NarrowType* source = NarrowType::find(from);
  const NarrowType* target = NarrowType::find(to);
  if (from == DType::kString) {
    for (int64_t i = 0; i < count; ++i) {
      parse(static_cast<const Text*>(x)[i].view(), to, static_cast<std::byte*>(y) + i * size_of(to),
            rounding);
    }
  } else if (!is_number(from) || !is_number(to)) {
    fail(Fault::kModel, "{} cannot be cast to {}", name_of(from), name_of(to));
  } else if (FloatTypes::contains(to)) {
    FloatTypes::dispatch(to, [&]<class T>(T) { source->decode(x, count, static_cast<T*>(y)); });
  } else if (FloatTypes::contains(from)) {
    FloatTypes::dispatch(
        from, [&]<class T>(T) { target->encode(static_cast<const T*>(x), count, y, rounding); });
  } else if (from == DType::kInt8 && is_integer(to)) {
    const auto* bytes = static_cast<const uint8_t*>(x);
    for (int64_t i = 0; i < count; ++i)
      static_cast<uint8_t*>(y)[i] = bytes[i] & ((1 << target->bits) - 1);
  } else if (is_integer(from) && is_integer(to) && to != DType::kBool && to != DType::kInt8) {
    // Between integers only the low bits count, and an int8 has all that a narrow one has.
    cast_through<int8_t>(from, x, count, to, y, rounding);
  } else {
    cast_through<double>(from, x, count, to, y, rounding);
  }
}

Tensor cast_tensor(const Tensor& x, DType to, const Allocator& allocator) {
  if (x.dtype() == to) return x;
  if (to == DType::kString) return to_strings(x, allocator);
  Tensor y(to, x.shape(), allocator, "a cast");
  cast_elements(x.dtype(), x.data(), x.count(), to, y.data());
  return y;
}

}  // namespace sprat::ops
