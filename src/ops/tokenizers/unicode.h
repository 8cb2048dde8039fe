// UTF-8, and the properties of characters that tokenizers go by.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::ops::text {

char32_t read_beyond_ascii(std::string_view text, size_t& at);

// The character at `at`, which moves past it. An input error if the bytes are not UTF-8.
inline char32_t read_character(std::string_view text, size_t& at) {
  const auto byte = static_cast<uint8_t>(text[at]);
  if (byte >= 0x80) return read_beyond_ascii(text, at);
  ++at;
  return byte;
}

// Of the first character, in bytes; 1 if the text does not start with one.
size_t character_length(std::string_view text);

inline bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

void append_character(std::string& text, char32_t character);

// Each stretch that is not UTF-8 becomes U+FFFD, as the Unicode Standard recommends.
std::string with_replacements(std::string_view bytes);

enum class Kind : uint8_t {
  kLetter,
  kNumber,
  kSpace,
  kPunctuation,  // With ASCII's symbols.
  kAccent,       // A mark that takes no space.
  kInvisible,    // For control, format or private use.
  kOther,
};

Kind kind_beyond_ascii(char32_t character);

inline Kind kind_of(char32_t character) {
  if (character >= 0x80) return kind_beyond_ascii(character);
  if ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') return Kind::kLetter;
  if (character == ' ' || (character >= '\t' && character <= '\r')) return Kind::kSpace;
  if (character >= '0' && character <= '9') return Kind::kNumber;
  return character < ' ' || character == 0x7f ? Kind::kInvisible : Kind::kPunctuation;
}

// Each character is lowered by itself, so a final sigma gets no form of its own.
void append_lowered(std::string& text, char32_t character);

// Appends the character's canonical decomposition.
void decompose(char32_t character, std::u32string& parts);

// Whether normalisation may join the character to the one before it.
bool may_combine(char32_t character);

// From decomposed characters to Normalization Form C.
void compose(std::u32string& characters);

// Without a byte order mark, carriage returns at their ends, or any that are empty.
std::vector<std::string_view> lines_of(std::string_view text);

// A limit error unless it is short enough to be tried at each byte of a text, or written for each
// id.
void check_token_length(std::string_view token);

// For messages: the start of some text from a file, in quotes.
std::string excerpt(std::string_view text);

}  // namespace sprat::ops::text
