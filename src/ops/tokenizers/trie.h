#pragma once

#include <string_view>

#include "ops/tokenizers/pair_table.h"

namespace sprat::ops::text {

// Strings with ids, for finding the longest that some text starts with.
class Trie {
 public:
  struct Match {
    int32_t id = -1;
    size_t length = 0;  // Zero if there is none.
  };

  // A string that is there already takes the new id. An empty one is passed over.
  void add(std::string_view string, int32_t id) {
    Edge* edge = nullptr;
    int32_t node = 0;
    for (const uint8_t byte : string) {
      edge = &edges_.at(node, byte);
      if (edge->to == 0) edge->to = ++last_node_;
      node = edge->to;
    }
    if (edge != nullptr) edge->id = id;
  }

  Match longest(std::string_view text) const {
    Match match;
    int32_t node = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const Edge* edge = edges_.find(node, static_cast<uint8_t>(text[i]));
      if (edge == nullptr) break;
      if (edge->id >= 0) match = {edge->id, i + 1};
      node = edge->to;
    }
    return match;
  }

  // Negative if the string is not there.
  int32_t find(std::string_view string) const {
    const Match match = longest(string);
    return match.length == string.size() ? match.id : -1;
  }

 private:
  struct Edge {
    int32_t to = 0;
    int32_t id = -1;
  };

  PairTable<Edge> edges_;
  int32_t last_node_ = 0;
};

}  // namespace sprat::ops::text
