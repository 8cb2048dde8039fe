#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace sprat::forest {

// Numbers 64-bit keys from 1, in the order in which they are added. A look-up is one or two loads,
// where std::unordered_map divides and follows a list.
class HashIndex {
 public:
  size_t size() const { return keys_.size() - 1; }

  // Zero for a key that was never added.
  uint32_t find(uint64_t key) const { return slots_[slot_of(key)]; }

  void reserve(size_t keys) {
    keys_.reserve(keys + 1);
    if (2 * (keys + 1) > slots_.size()) spread_over(std::bit_ceil(2 * (keys + 1)));
  }

  uint32_t add(uint64_t key) {
    if (const uint32_t known = find(key); known != 0) return known;
    if (2 * (keys_.size() + 1) > slots_.size()) spread_over(2 * slots_.size());
    keys_.push_back(key);
    return slots_[slot_of(key)] = static_cast<uint32_t>(size());
  }

 private:
  void spread_over(size_t slots) {
    slots_.assign(slots, 0);
    shift_ = 64 - std::countr_zero(slots);
    for (uint32_t number = 1; number < keys_.size(); ++number) {
      slots_[slot_of(keys_[number])] = number;
    }
  }

  size_t slot_of(uint64_t key) const {
    // The golden ratio spreads neighbouring keys over the high bits.
    size_t slot = (key ^ (key >> 32)) * 0x9E3779B97F4A7C15 >> shift_;
    while (slots_[slot] != 0 && keys_[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<uint64_t> keys_{0};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(16);
  int shift_ = 60;
};

}  // namespace sprat::forest
