// CatBoost works a counter out from its statistics for every row. Here that is done once, at load.
#include <algorithm>
#include <numeric>

#include "formats/forest/catboost.h"

namespace sprat::forest::catboost {
namespace {

// The part and the whole. `numbers` is empty for a combination that training did not see.
std::pair<double, double> share_of(const Counter& counter, std::span<const double> numbers,
                                   double denominator) {
  if (counter.type >= CounterType::kCount) return {numbers.empty() ? 0 : numbers[0], denominator};
  if (numbers.empty()) return {0, 0};
  if (is_mean(counter.type)) return {numbers.front(), numbers.back()};
  const int64_t border = counter.target_border;
  const bool is_bucket = counter.type == CounterType::kBuckets;
  if (numbers.size() <= 2) {
    const double second = numbers.size() == 2 ? numbers[1] : 0;
    return {is_bucket ? numbers[border] : second, numbers[0] + second};
  }
  if (is_bucket) return {numbers[border] - (border > 0 ? numbers[border - 1] : 0), numbers.back()};
  return {numbers.back() - numbers[border], numbers.back()};
}

// In float32 and in CatBoost's order, since the result is compared with borders.
float value_of(const Counter& counter, std::span<const double> numbers, double denominator) {
  const auto [good, total] = share_of(counter, numbers, denominator);
  const float ratio = (static_cast<float>(good) + counter.prior_numerator) /
                      (static_cast<float>(total) + counter.prior_denominator);
  return (ratio + counter.shift) * counter.scale;
}

Counters inputs_of(const Combination& combination, const FeatureChannels& channels) {
  Counters group;
  for (const int64_t index : combination.categories) {
    group.categories.push_back(channels.of_category(index));
  }
  for (const auto& [index, border] : combination.borders) {
    group.conditions.push_back(
        {channels.of_number(index), border, false, channels.number(index).missing_is_high});
  }
  for (const auto& [index, hash] : combination.hashes) {
    group.conditions.push_back({channels.of_category(index), hash, true});
  }
  return group;
}

void fill(Counters& group, std::span<const size_t> members, const Model& model,
          Allowance& allowance) {
  // For each of the statistics' entries, its row in the group.
  std::map<size_t, std::vector<uint32_t>> rows;
  for (const size_t member : members) {
    const auto [entry, is_new] = rows.try_emplace(model.counters[member].statistics);
    if (!is_new) continue;
    const Statistics& statistics = model.statistics[entry->first];
    constexpr size_t kBytesInIndex = 32;
    allowance.spend(statistics.count, kBytesInIndex, "counters");
    group.combinations.reserve(statistics.count);
    entry->second.reserve(statistics.count);
    for (const uint64_t hash :
         std::span(model.hashes).subspan(statistics.first_hash, statistics.count)) {
      entry->second.push_back(group.combinations.add(hash));
    }
  }
  group.width = std::ssize(members);
  const size_t size = (group.combinations.size() + 1) * members.size();
  if (size > kMostLeafValues) {
    fail(Fault::kLimit, "its counters hold more than the limit of {} numbers", kMostLeafValues);
  }
  allowance.spend(size, sizeof(float), "counters");
  group.values.resize(size);
  for (size_t column = 0; column < members.size(); ++column) {
    const Counter& counter = model.counters[members[column]];
    const Statistics& statistics = model.statistics[counter.statistics];
    if (counter.type <= CounterType::kBuckets &&
        (counter.target_border < 0 || counter.target_border >= statistics.width)) {
      fail(Fault::kModel, "a counter is of class {}, but there are {}", counter.target_border,
           statistics.width);
    }
    if (counter.type > CounterType::kBuckets &&
        statistics.width != (is_mean(counter.type) ? 2 : 1)) {
      fail(Fault::kModel, "a counter's statistics are of another type");
    }
    const float unseen = value_of(counter, {}, statistics.denominator);
    for (size_t i = column; i < size; i += members.size()) group.values[i] = unseen;
    size_t first = statistics.first_number;
    for (const uint32_t row : rows[counter.statistics]) {
      group.values[row * members.size() + column] =
          value_of(counter, std::span(model.counts).subspan(first, statistics.width),
                   statistics.denominator);
      first += statistics.width;
    }
  }
}

}  // namespace

std::vector<int32_t> add_counters(const FeatureChannels& channels) {
  const Model& model = channels.model;
  std::vector<size_t> order(model.counters.size());
  std::iota(order.begin(), order.end(), 0);
  const auto combination_of = [&](size_t counter) { return model.counters[counter].combination; };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return combination_of(a) < combination_of(b); });
  std::vector<Counters> groups(model.combinations.size());
  std::vector<bool> is_used(groups.size());
  for (const Counter& counter : model.counters) is_used[counter.combination] = true;
  for (const auto& [combination, number] : model.combinations) {
    if (is_used[number]) groups[number] = inputs_of(combination, channels);
  }

  std::vector<int32_t> counter_channels(model.counters.size());
  for (auto next = order.begin(); next != order.end();) {
    const size_t number = combination_of(*next);
    const auto end =
        std::find_if(next, order.end(), [&](size_t i) { return combination_of(i) != number; });
    fill(groups[number], {next, end}, model, channels.builder.allowance());
    int32_t channel = channels.builder.forest().channels.add(
        std::make_shared<Counters>(std::move(groups[number])));
    while (next != end) counter_channels[*next++] = channel++;
  }
  return counter_channels;
}

}  // namespace sprat::forest::catboost
