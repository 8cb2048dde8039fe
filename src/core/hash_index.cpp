#include "core/hash_index.h"

#include <random>

namespace sprat {

uint64_t secret_factor() {
  static const uint64_t factor = [] {
    std::random_device device;
    return std::uniform_int_distribution<uint64_t>()(device) | 1;
  }();
  return factor;
}

void HashIndex::spread_over(size_t slots) {
  slots_.assign(slots, 0);
  shift_ = 64 - std::countr_zero(slots);
  for (uint32_t number = 1; number < keys_.size(); ++number) {
    slots_[slot_of(keys_[number])] = number;
  }
}

// The powers of a secret factor are secret too.
void HashIndex::change_factor() {
  factor_ *= secret_factor();
  spread_over(slots_.size());
}

}  // namespace sprat
