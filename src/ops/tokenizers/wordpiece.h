#pragma once

#include "graph/attributes.h"
#include "ops/tokenizers/special_tokens.h"

namespace sprat::ops::text {

// BERT's tokenizer: text is cleaned and cut into words, and each word into its longest known
// pieces.
class WordPiece {
 public:
  explicit WordPiece(const Attributes& attributes);

  int32_t first_id() const { return first_; }
  int32_t separator_id() const { return separator_; }

  void encode(std::string_view text, Tokens& tokens) const;

 private:
  class Scanner;

  Trie starts_;
  Trie continuations_;
  SpecialTokens specials_;
  int32_t unknown_;
  int32_t first_;
  int32_t separator_;
  bool cleans_;
  bool lowers_;
  bool strips_accents_;
  bool splits_ideographs_;
};

}  // namespace sprat::ops::text
