#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "ops/tokenizers/token.h"

namespace sprat::ops::text {

// The tokens of short words that were met lately, since most of any text is a few thousand words.
class WordCaches {
  struct Entry;
  struct Cache;

 public:
  // One of the caches, for one thread. It does without if they are all in use.
  class Lease {
   public:
    explicit Lease(const WordCaches& caches);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // Appends the tokens of a word that is `begin` bytes into its text. On a miss, encode(word)
    // appends them, end to end, with places that count from the word's start.
    template <class Encode>
    void append(std::string_view word, uint32_t begin, Tokens& tokens, const Encode& encode) {
      const size_t first = tokens.size();
      Entry* entry = entry_for(word);
      if (entry == nullptr || !entry->recall(word, tokens)) {
        encode(word);
        if (entry != nullptr) entry->remember(word, std::span(tokens).subspan(first));
      }
      for (Token& token : std::span(tokens).subspan(first)) {
        token.begin += begin;
        token.end += begin;
      }
    }

   private:
    Entry* entry_for(std::string_view word);

    Cache* cache_ = nullptr;
  };

 private:
  // One cache line.
  struct alignas(64) Entry {
    bool recall(std::string_view wanted, Tokens& tokens) const;
    void remember(std::string_view given, std::span<const Token> tokens);

    std::array<int32_t, 7> ids;
    std::array<uint8_t, 8> bounds;
    uint8_t count;
    uint8_t length;
    std::array<char, 26> word;
  };

  // A flag, not a lock, so that nobody waits and a forked child cannot be stuck.
  struct alignas(64) Cache {
    std::atomic_flag is_leased;
    std::vector<Entry> entries;
  };

  mutable std::array<Cache, 16> caches_;
};

}  // namespace sprat::ops::text
