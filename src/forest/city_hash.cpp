#include "forest/city_hash.h"

#include <array>
#include <bit>

#include "forest/matrix.h"

namespace sprat::forest {
namespace {

using std::rotr;

constexpr std::array<uint64_t, 4> kPrimes{0xc3a5c85c97cb3127, 0xb492b66fbe98f273,
                                          0x9ae16a3b2f90404f, 0xc949d7c7509e6557};

uint64_t folded(uint64_t x) { return x ^ x >> 47; }

uint64_t mixed(uint64_t low, uint64_t high) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return folded((high ^ folded((low ^ high) * kFactor)) * kFactor) * kFactor;
}

struct Pair {
  uint64_t first;
  uint64_t second;
};

// The algorithm has a formula for each range of lengths.
class Hasher {
 public:
  explicit Hasher(std::string_view text)
      : bytes_(reinterpret_cast<const std::byte*>(text.data())), size_(text.size()) {}

  uint64_t hash() const {
    if (size_ > 64) return of_long_text();
    if (size_ > 32) return of_two_halves();
    if (size_ > 16) {
      const uint64_t head = word(0) * kPrimes[1];
      const uint64_t tail = word(size_ - 8) * kPrimes[2];
      return mixed(rotr(head - word(8), 43) + rotr(tail, 30) + word(size_ - 16) * kPrimes[0],
                   head + rotr(word(8) ^ kPrimes[3], 20) - tail + size_);
    }
    if (size_ > 8) {
      const uint64_t tail = word(size_ - 8);
      return mixed(word(0), rotr(tail + size_, static_cast<int>(size_))) ^ tail;
    }
    if (size_ >= 4) return mixed(size_ + (word<uint32_t>(0) << 3), word<uint32_t>(size_ - 4));
    if (size_ == 0) return kPrimes[2];
    const uint64_t front = word<uint8_t>(0) + (word<uint8_t>(size_ / 2) << 8);
    const uint64_t back = size_ + (word<uint8_t>(size_ - 1) << 2);
    return folded(front * kPrimes[2] ^ back * kPrimes[3]) * kPrimes[2];
  }

 private:
  template <class T = uint64_t>
  uint64_t word(size_t at) const {
    return load<T>(bytes_ + at);
  }

  uint64_t of_two_halves() const {
    const auto half = [&](uint64_t start, size_t middle, uint64_t last) {
      const uint64_t second = start + word(middle);
      const uint64_t third = second + word(middle + 8);
      return Pair{third + last,
                  rotr(start + last, 52) + rotr(third, 31) + rotr(start, 37) + rotr(second, 7)};
    };
    const Pair front = half(word(0) + (size_ + word(size_ - 16)) * kPrimes[0], 8, word(24));
    const Pair back = half(word(16) + word(size_ - 32), size_ - 24, word(size_ - 8));
    const uint64_t both =
        folded((front.first + back.second) * kPrimes[2] + (back.first + front.second) * kPrimes[0]);
    return folded(both * kPrimes[0] + front.second) * kPrimes[2];
  }

  Pair of_32_bytes(size_t at, uint64_t seed, uint64_t other_seed) const {
    const uint64_t start = seed + word(at);
    const uint64_t sum = start + word(at + 8) + word(at + 16);
    return {sum + word(at + 24),
            rotr(other_seed + start + word(at + 24), 21) + rotr(sum, 44) + start};
  }

  uint64_t of_long_text() const {
    const uint64_t seed = word(size_ - 16) ^ kPrimes[1];
    Pair front = of_32_bytes(size_ - 64, size_, seed);
    Pair back = of_32_bytes(size_ - 32, size_ * kPrimes[1], kPrimes[0]);
    uint64_t z = (word(size_ - 56) ^ kPrimes[0]) + folded(front.second) * kPrimes[1];
    uint64_t x = rotr(z + word(0), 39) * kPrimes[1];
    uint64_t y = rotr(seed, 33) * kPrimes[1];
    for (size_t at = 0; at + 64 < size_; at += 64) {
      const uint64_t next_z =
          rotr(x + y + front.first + word(at + 16), 37) * kPrimes[1] ^ back.second;
      y = rotr(y + front.second + word(at + 48), 42) * kPrimes[1] ^ front.first;
      x = rotr(z ^ back.first, 33);
      z = next_z;
      front = of_32_bytes(at, front.second * kPrimes[1], z + back.first);
      back = of_32_bytes(at + 32, x + back.second, y);
    }
    return mixed(mixed(front.first, back.first) + folded(y) * kPrimes[1] + z,
                 mixed(front.second, back.second) + x);
  }

  const std::byte* bytes_;
  size_t size_;
};

}  // namespace

int32_t category_hash(std::string_view name) { return static_cast<int32_t>(Hasher(name).hash()); }

}  // namespace sprat::forest
