#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sprat {

// An odd number that is drawn for each process, so that no file can aim its keys at one place.
uint64_t secret_factor();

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
    const size_t slot = slot_of(key);
    if (slots_[slot] != 0) return slots_[slot];
    keys_.push_back(key);
    slots_[slot] = static_cast<uint32_t>(size());
    if (((slot - home_of(key)) & (slots_.size() - 1)) > kLongestSearch) change_factor();
    if (2 * keys_.size() > slots_.size()) spread_over(2 * slots_.size());
    return static_cast<uint32_t>(size());
  }

 private:
  // Chance hardly ever gives a longer one, but keys that were chosen to collide do.
  static constexpr size_t kLongestSearch = 128;

  void spread_over(size_t slots);
  void change_factor();

  size_t home_of(uint64_t key) const { return (key ^ (key >> 32)) * factor_ >> shift_; }

  size_t slot_of(uint64_t key) const {
    size_t slot = home_of(key);
    while (slots_[slot] != 0 && keys_[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<uint64_t> keys_{0};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(16);
  uint64_t factor_ = 0x9E3779B97F4A7C15;  // The golden ratio spreads neighbouring keys evenly.
  int shift_ = 60;
};

}  // namespace sprat
