#pragma once

#include <array>

#include "ops/tokenizers/token.h"
#include "ops/tokenizers/trie.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops::text {

// Tokens such as [MASK], which are found in the text before it is cut into words.
class SpecialTokens {
 public:
  void add(std::string_view token, int32_t id) {
    if (token.empty()) return;
    check_token_length(token);
    trie_.add(token, id);
    may_start_[static_cast<uint8_t>(token.front())] = true;
  }

  // For a token that stands for a word with the space in front of it, as RoBERTa's <mask> does.
  void let_take_space(int32_t id) { space_taker_ = id; }

  // Appends the special tokens, and calls encode(begin, end) for each stretch of the rest.
  template <class Encode>
  void split(std::string_view text, Tokens& tokens, const Encode& encode) const {
    uint32_t begin = 0;
    for (uint32_t at = 0; at < text.size(); ++at) {
      if (!may_start_[static_cast<uint8_t>(text[at])]) continue;
      const Trie::Match match = trie_.longest(text.substr(at));
      if (match.length == 0) continue;
      const uint32_t end = match.id == space_taker_ ? end_of_words(text, begin, at) : at;
      if (begin < end) encode(begin, end);
      begin = at + static_cast<uint32_t>(match.length);
      tokens.push_back({match.id, at, begin});
      at = begin - 1;
    }
    if (begin < text.size()) encode(begin, static_cast<uint32_t>(text.size()));
  }

 private:
  static uint32_t end_of_words(std::string_view text, uint32_t begin, uint32_t end) {
    size_t last = begin;
    for (size_t at = begin; at < end;) {
      if (kind_of(read_character(text.substr(0, end), at)) != Kind::kSpace) last = at;
    }
    return static_cast<uint32_t>(last);
  }

  Trie trie_;
  std::array<bool, 256> may_start_{};
  int32_t space_taker_ = -1;
};

}  // namespace sprat::ops::text
