// A forest's input: rows that stay where the caller keeps them, and are read a block at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/hash_index.h"

namespace sprat {
namespace forest {

// Some rows of several channels, each channel's side by side.
template <class T>
struct Block {
  T* values;
  int64_t stride;
  int64_t rows;

  T* channel(int64_t index) const { return values + index * stride; }
};

// The features that the trees test, one for each channel. A feature may have several channels.
class Selection {
 public:
  using Pair = std::pair<int32_t, int32_t>;  // A feature and its channel.

  void add(int32_t feature) {
    const uint32_t entry = index_.add(feature);
    last_.resize(index_.size() + 1, -1);
    earlier_.push_back(last_[entry]);
    last_[entry] = static_cast<int32_t>(features_.size());
    pairs_.emplace_back(feature, last_[entry]);
    features_.push_back(feature);
  }

  // Once sorted, they take a row's features in the order of memory.
  void sort_pairs() { std::sort(pairs_.begin(), pairs_.end()); }
  const std::vector<Pair>& pairs() const { return pairs_; }

  const std::vector<int32_t>& features() const { return features_; }
  int64_t size() const { return std::ssize(features_); }

  template <class Body>
  void for_channels_of(int64_t feature, const Body& body) const {
    for (int32_t channel = last_[index_.find(feature)]; channel >= 0; channel = earlier_[channel]) {
      body(channel);
    }
  }

 private:
  std::vector<int32_t> features_;
  std::vector<Pair> pairs_;
  HashIndex index_;
  std::vector<int32_t> last_{-1};
  std::vector<int32_t> earlier_;
};

}  // namespace forest

class Table {
 public:
  Table(int64_t rows, bool has_doubles) : rows_(rows), has_doubles_(has_doubles) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  int64_t rows() const { return rows_; }

  // Whether reading it as float32 may change a value.
  bool has_doubles() const { return has_doubles_; }

  // Fills the block with rows from `first` on. What is missing is NaN, and a category is what the
  // trees know it by. Thread-safe.
  virtual void read(const forest::Selection& selection, int64_t first,
                    const forest::Block<float>& block) const = 0;
  virtual void read(const forest::Selection& selection, int64_t first,
                    const forest::Block<double>& block) const = 0;

 private:
  int64_t rows_;
  bool has_doubles_;
};

namespace forest {

// Gives a table both forms of read() from its one template, `fill`.
template <class Derived>
class TableOf : public Table {
 public:
  using Table::Table;

  void read(const Selection& selection, int64_t first, const Block<float>& block) const final {
    static_cast<const Derived*>(this)->fill(selection, first, block);
  }
  void read(const Selection& selection, int64_t first, const Block<double>& block) const final {
    static_cast<const Derived*>(this)->fill(selection, first, block);
  }
};

}  // namespace forest
}  // namespace sprat
