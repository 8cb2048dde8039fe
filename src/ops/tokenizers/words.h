// How GPT-2 and CLIP cut text into words, ahead of byte-pair encoding.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::ops::text {

// Where the word that starts at `begin` ends, by GPT-2's pattern:
//   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
size_t end_of_gpt2_word(std::string_view text, size_t begin);

// The same by CLIP's, which has no spaces within words, and one digit to a word.
size_t end_of_clip_word(std::string_view text, size_t begin);

// Text as CLIP reads it: composed, lowered, and with U+0020 for any space.
struct ClipText {
  explicit ClipText(std::string_view original);

  struct Span {
    uint32_t begin;
    uint32_t end;
  };

  std::string text;
  std::vector<Span> sources;  // For each byte, the original's character that it came from.
};

}  // namespace sprat::ops::text
