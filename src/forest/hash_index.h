#pragma once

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

  uint32_t add(uint64_t key) {
    if (const uint32_t known = find(key); known != 0) return known;
    keys_.push_back(key);
    const auto number = static_cast<uint32_t>(size());
    if (keys_.size() * 2 > slots_.size()) {
      slots_.assign(slots_.size() * 2, 0);
      --shift_;
      for (uint32_t other = 1; other < number; ++other) slots_[slot_of(keys_[other])] = other;
    }
    return slots_[slot_of(key)] = number;
  }

 private:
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
