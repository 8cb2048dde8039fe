#include "forest/codes.h"

#include <algorithm>

namespace sprat::forest {
namespace {

// Adding zero turns -0 into 0.
uint64_t key_of(double value) { return std::bit_cast<uint64_t>(value + 0.0); }

}  // namespace

Codes::Codes(const Forest& forest) {
  if (forest.sets.empty()) return;
  book_of_.assign(forest.channels.size(), -1);
  std::vector<bool> is_seen(forest.sets.size());
  std::vector<std::vector<double>> members;
  for (const Split& split : forest.splits) {
    const Test& test = split.test;
    if (test.set < 0 || is_seen[test.set]) continue;
    is_seen[test.set] = true;
    int32_t& book = book_of_[test.channel];
    if (book < 0) {
      book = static_cast<int32_t>(books_.size());
      books_.push_back({test.channel});
      members.emplace_back();
    }
    for (const double member : forest.sets[test.set]) {
      if (books_[book].members.add(key_of(member)) > members[book].size()) {
        members[book].push_back(member);
      }
    }
  }
  for (size_t i = 0; i < books_.size(); ++i) {
    const double limit = 16.0 * static_cast<double>(members[i].size()) + 256;
    const auto is_small = [&](double x) { return x >= 0 && x < limit && x == std::trunc(x); };
    if (!std::all_of(members[i].begin(), members[i].end(), is_small)) continue;
    std::vector<uint32_t> direct;
    for (const double member : members[i]) {
      const auto place = static_cast<size_t>(member);
      direct.resize(std::max(direct.size(), place + 1), kInNoSet);
      direct[place] = books_[i].find(member);
    }
    books_[i].direct = std::move(direct);
  }
}

uint32_t Codes::Book::find(double value) const {
  if (value >= 0 && value < static_cast<double>(std::ssize(direct))) {
    const auto place = static_cast<int64_t>(value);
    return static_cast<double>(place) == value ? direct[place] : kInNoSet;
  }
  if (std::isnan(value)) return kMissing;
  const uint32_t entry = members.find(key_of(value));
  return entry == 0 ? kInNoSet : kMissing + entry;
}

uint32_t Codes::count(int32_t channel) const {
  if (empty() || book_of_[channel] < 0) return 0;
  return kMissing + 1 + books_[book_of_[channel]].members.size();
}

std::vector<uint32_t> Codes::going_right(const Forest& forest, const Test& test) const {
  const Book& book = books_[book_of_[test.channel]];
  std::vector<uint32_t> codes;
  codes.reserve(forest.sets[test.set].size() + 1);
  if (test.missing_goes_right) codes.push_back(kMissing);
  for (const double member : forest.sets[test.set]) codes.push_back(book.find(member));
  std::sort(codes.begin(), codes.end());
  return codes;
}

template <class T>
void Codes::encode(const Block<T>& block) const {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  for (const Book& book : books_) {
    for (T& value : std::span(block.channel(book.channel), block.rows)) {
      value = std::bit_cast<T>(Bits{book.find(value)});
    }
  }
}

template void Codes::encode(const Block<float>&) const;
template void Codes::encode(const Block<double>&) const;

}  // namespace sprat::forest
