#pragma once

#include <cstdint>
#include <vector>

#include "core/hash_index.h"

namespace sprat::ops::text {

// A hash table from two non-negative numbers to a small value, in one array.
template <class Value>
class PairTable {
 public:
  // Null if there is none.
  const Value* find(int32_t first, int32_t second) const {
    const Slot& slot = slots_[place_of(key_of(first, second))];
    return slot.key == kFree ? nullptr : &slot.value;
  }

  // Adds a default value if there is none. It stays where it is until the next is added.
  Value& at(int32_t first, int32_t second) {
    if (2 * count_ >= slots_.size()) spread_over(bits_ + 1);
    const uint64_t key = key_of(first, second);
    if (((place_of(key) - home_of(key)) & (slots_.size() - 1)) > kLongestSearch) {
      factor_ *= secret_factor();
      spread_over(bits_);
    }
    Slot& slot = slots_[place_of(key)];
    count_ += slot.key == kFree ? 1 : 0;
    slot.key = key;
    return slot.value;
  }

 private:
  static constexpr uint64_t kFree = UINT64_MAX;

  // Only keys that were chosen to collide give a longer one.
  static constexpr size_t kLongestSearch = 128;

  struct Slot {
    uint64_t key = kFree;
    Value value = {};
  };

  static uint64_t key_of(uint64_t first, uint64_t second) { return first << 32 | second; }

  size_t home_of(uint64_t key) const { return key * factor_ >> (64 - bits_); }

  size_t place_of(uint64_t key) const {
    size_t place = home_of(key);
    while (slots_[place].key != key && slots_[place].key != kFree) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return place;
  }

  void spread_over(int bits) {
    std::vector<Slot> old(size_t{1} << bits);
    bits_ = bits;
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.key != kFree) slots_[place_of(slot.key)] = slot;
    }
  }

  uint64_t factor_ = 0x9e3779b97f4a7c15;  // The golden ratio.
  int bits_ = 2;
  size_t count_ = 0;
  std::vector<Slot> slots_{size_t{1} << bits_};
};

}  // namespace sprat::ops::text
