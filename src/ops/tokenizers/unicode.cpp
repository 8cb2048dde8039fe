#include "ops/tokenizers/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "core/error.h"

namespace sprat::ops::text {
namespace {

// The length of the first character, or a negative number if there is none.
int64_t measure(std::string_view text, utf8proc_int32_t& character) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                          &character);
}

// The longest start of the bytes that some character starts with, and at least one.
size_t broken_length(std::string_view bytes) {
  for (size_t length = std::min<size_t>(3, bytes.size()); length > 1; --length) {
    utf8proc_int32_t unused = 0;
    const std::string completed = std::string(bytes.substr(0, length)) + "\x80\x80";
    if (measure(completed, unused) > static_cast<int64_t>(length)) return length;
  }
  return 1;
}

const utf8proc_property_t& properties(char32_t character) {
  return *utf8proc_get_property(static_cast<utf8proc_int32_t>(character));
}

}  // namespace

char32_t read_beyond_ascii(std::string_view text, size_t& at) {
  utf8proc_int32_t character = 0;
  const int64_t length = measure(text.substr(at), character);
  if (length < 0) fail(Fault::kInput, "a string is not valid UTF-8");
  at += length;
  return character;
}

size_t character_length(std::string_view text) {
  utf8proc_int32_t character = 0;
  return std::max<int64_t>(measure(text, character), 1);
}

void append_character(std::string& text, char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const size_t length =
      utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

std::string with_replacements(std::string_view bytes) {
  std::string text;
  size_t whole = 0;
  while (whole < bytes.size()) {
    utf8proc_int32_t unused = 0;
    const int64_t length =
        static_cast<uint8_t>(bytes[whole]) < 0x80 ? 1 : measure(bytes.substr(whole), unused);
    if (length > 0) {
      whole += length;
      continue;
    }
    text.append(bytes.substr(0, whole)).append("\ufffd");
    bytes.remove_prefix(whole + broken_length(bytes.substr(whole)));
    whole = 0;
  }
  return text.append(bytes);
}

Kind kind_beyond_ascii(char32_t character) {
  constexpr char32_t kNextLine = 0x85;
  const int category = properties(character).category;
  const auto is_among = [&](int first, int last) { return category >= first && category <= last; };
  if (is_among(UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) return Kind::kLetter;
  if (is_among(UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO)) return Kind::kNumber;
  if (is_among(UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) return Kind::kPunctuation;
  if (is_among(UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || character == kNextLine) {
    return Kind::kSpace;
  }
  if (is_among(UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO)) return Kind::kInvisible;
  return category == UTF8PROC_CATEGORY_MN ? Kind::kAccent : Kind::kOther;
}

void append_lowered(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character >= 'A' && character <= 'Z' ? character | 0x20 : character);
  } else if (character == U'İ') {
    text += "i\u0307";  // The only one that becomes two.
  } else {
    append_character(text, utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
  }
}

void decompose(char32_t character, std::u32string& parts) {
  // Unicode promises that none is longer.
  std::array<utf8proc_int32_t, 4> buffer{};
  const int64_t count =
      utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character), buffer.data(),
                              buffer.size(), UTF8PROC_DECOMPOSE, nullptr);
  for (int64_t i = 0; i < count; ++i) parts += static_cast<char32_t>(buffer.at(i));
}

bool may_combine(char32_t character) {
  if (character < 0x300) return false;
  const int category = properties(character).category;
  const bool is_later_jamo = character >= 0x1161 && character <= 0x11c2;
  return is_later_jamo || category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC;
}

void compose(std::u32string& characters) {
  // The library's own ordering of marks takes quadratic time.
  const auto order = [](char32_t character) { return properties(character).combining_class; };
  for (auto next = characters.begin(); next != characters.end();) {
    const auto first = std::find_if(next, characters.end(), order);
    next = std::find_if_not(first, characters.end(), order);
    std::stable_sort(first, next, [&](char32_t a, char32_t b) { return order(a) < order(b); });
  }
  std::vector<utf8proc_int32_t> buffer(characters.begin(), characters.end());
  const int64_t count =
      utf8proc_normalize_utf32(buffer.data(), std::ssize(buffer),
                               static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  characters.assign(buffer.begin(), buffer.begin() + count);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

void check_token_length(std::string_view token) {
  constexpr size_t kLongest = 4096;
  if (token.size() <= kLongest) return;
  fail(Fault::kLimit, "token {} is longer than {} bytes", excerpt(token), kLongest);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return '"' + with_replacements(text.substr(0, kLongest)) +
         (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace sprat::ops::text
