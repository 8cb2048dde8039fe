#include "core/keyed_hash.h"

#include <bit>
#include <cstring>

#include "core/hash_index.h"

namespace sprat {

// The length and the text's groups of seven bytes are the coefficients of a polynomial, which is
// taken at a secret point modulo a prime. Two such polynomials agree at few points.
size_t KeyedHash::operator()(std::string_view text) const {
  constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
  constexpr uint64_t kSevenBytes = (uint64_t{1} << 56) - 1;
  static const uint64_t point = secret_factor() & kPrime;
  uint64_t hash = 0;
  const auto add = [&](uint64_t coefficient) {
    const __uint128_t product = static_cast<__uint128_t>(hash + coefficient) * point;
    hash = (static_cast<uint64_t>(product) & kPrime) + static_cast<uint64_t>(product >> 61);
    hash = (hash & kPrime) + (hash >> 61);
  };
  add(text.size());
  for (uint64_t word = 0; text.size() >= sizeof(word); text.remove_prefix(sizeof(word) - 1)) {
    std::memcpy(&word, text.data(), sizeof(word));
    add(word & kSevenBytes);
  }
  uint64_t rest = 0;
  for (const char byte : text) rest = rest << 8 | static_cast<uint8_t>(byte);
  add(rest);
  return hash;
}

size_t KeyedHash::operator()(int64_t number) const {
  static const uint64_t factor = secret_factor();
  const __uint128_t product = static_cast<__uint128_t>(static_cast<uint64_t>(number)) * factor;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Adding zero turns -0 into 0, which it equals.
size_t KeyedHash::operator()(double number) const {
  return (*this)(std::bit_cast<int64_t>(number + 0.0));
}

}  // namespace sprat
