#pragma once

#include <array>
#include <string>

#include "core/keyed_hash.h"
#include "ops/tokenizers/pair_table.h"
#include "ops/tokenizers/token.h"

namespace sprat::ops::text {

using Vocabulary = KeyedMap<std::string, int32_t>;

// From the text of a vocab.json.
Vocabulary read_vocabulary(std::string_view json);

// Byte-pair encoding: a word starts as its bytes, and neighbours are joined in a learnt order.
class BytePairs {
 public:
  // `merges` is the text of a merges.txt. A word's last byte is looked up with `word_end` after it.
  // `unknown` is for a byte that has no token; if it is negative, such a byte is an input error.
  BytePairs(const Vocabulary& vocabulary, std::string_view merges, std::string_view word_end,
            int32_t unknown);

  // Memory that one thread reuses from word to word.
  class Scratch {
    friend class BytePairs;

    struct Symbol {
      int32_t id;  // Negative once it is part of the one before.
      int32_t previous;
      int32_t next;
    };

    std::vector<Symbol> symbols_;
    std::vector<uint64_t> queue_;  // A merge's rank, and then its place.
  };

  // Appends the tokens of a word that is not empty, in O(n log n).
  void encode(std::string_view word, Scratch& scratch, Tokens& tokens) const;

 private:
  struct Merge {
    int32_t rank;
    int32_t id;
  };

  PairTable<Merge> merges_;
  std::array<int32_t, 256> byte_ids_{};
  std::array<int32_t, 256> last_byte_ids_{};
};

}  // namespace sprat::ops::text
