// Small numbers in place of categories, so that a test of a set is a test of one bit.
#pragma once

#include <bit>
#include <vector>

#include "forest/forest.h"

namespace sprat::forest {

class Codes {
 public:
  static constexpr uint32_t kInNoSet = 0;
  static constexpr uint32_t kMissing = 1;

  explicit Codes(const Forest& forest);

  bool empty() const { return books_.empty(); }

  // How many codes a channel has; none if it is not tested against sets.
  uint32_t count(int32_t channel) const;

  // The codes that a test of a set sends right, in order.
  std::vector<uint32_t> going_right(const Forest& forest, const Test& test) const;

  // Replaces each category by a number whose low bits are its code.
  template <class T>
  void encode(const Block<T>& block) const;

  template <class T>
  static uint32_t code_in(T value) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    return static_cast<uint32_t>(std::bit_cast<Bits>(value));
  }

 private:
  struct Book {
    int32_t channel;
    HashIndex members = {};

    // Where all members are small whole numbers: the code of each number up to the largest.
    std::vector<uint32_t> direct = {};

    uint32_t find(double value) const;
  };

  std::vector<Book> books_;
  std::vector<int32_t> book_of_;  // For each channel; negative if it has none.
};

}  // namespace sprat::forest
