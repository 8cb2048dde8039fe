#include "forest/channels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "core/error.h"

namespace sprat::forest {
namespace {

template <class T>
constexpr T kMissing = std::numeric_limits<T>::quiet_NaN();

template <class T>
void adjust(Reading reading, std::span<T> values) {
  for (T& x : values) {
    if (reading == Reading::kZeroIsMissing) {
      x = std::abs(x) <= kTinyZero ? kMissing<T> : x;
    } else {
      x = reading == Reading::kTruncatedIfPositive && x < 0 ? -1 : std::trunc(x);
    }
  }
}

// CatBoost's rule for adding one part to the hash of a combination.
uint64_t combined(uint64_t hash, uint64_t part) {
  constexpr uint64_t kFactor = 0x4906ba494954cb65;
  return kFactor * (hash + kFactor * part);
}

// A stretch of rows at a time, so that many look-ups wait for memory together.
template <class T>
void look_up(const Counters& counters, const Block<T>& block, int64_t first_channel) {
  constexpr int64_t kStretch = 128;
  std::array<uint64_t, kStretch> hashes;
  for (int64_t first = 0; first < block.rows; first += kStretch) {
    const int64_t rows = std::min(kStretch, block.rows - first);
    std::fill_n(hashes.begin(), rows, 0);
    for (const int32_t channel : counters.categories) {
      const T* x = block.channel(channel) + first;
      for (int64_t i = 0; i < rows; ++i)
        hashes[i] = combined(hashes[i], static_cast<int64_t>(x[i]));
    }
    for (const Counters::Condition& condition : counters.conditions) {
      const T* x = block.channel(condition.channel) + first;
      for (int64_t i = 0; i < rows; ++i) {
        const bool holds = condition.is_equality         ? x[i] == condition.value
                           : condition.holds_for_missing ? !(x[i] <= condition.value)
                                                         : x[i] > condition.value;
        hashes[i] = combined(hashes[i], holds);
      }
    }
    for (int64_t i = 0; i < rows; ++i) hashes[i] = counters.combinations.find(hashes[i]);
    for (int64_t column = 0; column < counters.width; ++column) {
      T* y = block.channel(first_channel + column) + first;
      for (int64_t i = 0; i < rows; ++i)
        y[i] = counters.values[hashes[i] * counters.width + column];
    }
  }
}

}  // namespace

int32_t Channels::add(int32_t feature, Reading reading) {
  if (!counters_.empty()) fail(Fault::kInternal, "a feature's channel follows a counter's");
  const auto channel = static_cast<int32_t>(size_++);
  selection_.add(feature);
  readings_.push_back(reading);
  has_hashes_ = has_hashes_ || reading == Reading::kHash;
  if (reading != Reading::kNumber && reading != Reading::kExact && reading != Reading::kHash) {
    adjusted_.push_back(channel);
  }
  return channel;
}

int32_t Channels::add(std::shared_ptr<const Counters> counters) {
  const auto first = static_cast<int32_t>(size_);
  size_ += counters->width;
  counters_.push_back(std::move(counters));
  return first;
}

int64_t Channels::features_needed() const {
  const std::vector<int32_t>& features = selection_.features();
  return features.empty() ? 0 : *std::max_element(features.begin(), features.end()) + int64_t{1};
}

template <class T>
void Channels::read(const Table& table, int64_t first, const Block<T>& block) const {
  const auto values_of = [&](int64_t channel) {
    return std::span(block.channel(channel), block.rows);
  };
  table.read(selection_, first, block);
  if (rounds && std::is_same_v<T, double>) {
    for (int64_t channel = 0; channel < selection_.size(); ++channel) {
      if (readings_[channel] == Reading::kHash) continue;
      for (T& x : values_of(channel)) x = static_cast<float>(x);
    }
  }
  if (missing) {
    for (int64_t channel = 0; channel < selection_.size(); ++channel) {
      for (T& x : values_of(channel)) x = x == *missing ? kMissing<T> : x;
    }
  }
  for (const int32_t channel : adjusted_) adjust(readings_[channel], values_of(channel));
  int64_t channel = selection_.size();
  for (const std::shared_ptr<const Counters>& counters : counters_) {
    look_up(*counters, block, channel);
    channel += counters->width;
  }
}

template void Channels::read(const Table&, int64_t, const Block<float>&) const;
template void Channels::read(const Table&, int64_t, const Block<double>&) const;

}  // namespace sprat::forest
