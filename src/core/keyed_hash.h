// Tables for keys that come from a file. std::hash is the same in every process, so a file could
// put all its keys in one bucket. The order of a table's entries differs from process to process.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace sprat {

struct KeyedHash {
  using is_transparent = void;

  size_t operator()(std::string_view text) const;
  size_t operator()(int64_t number) const;
  size_t operator()(double number) const;
};

template <class Key, class Value>
using KeyedMap = std::unordered_map<Key, Value, KeyedHash, std::equal_to<>>;

template <class Key>
using KeyedSet = std::unordered_set<Key, KeyedHash, std::equal_to<>>;

}  // namespace sprat
