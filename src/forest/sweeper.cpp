#include "forest/sweeper.h"

#include "forest/floats.h"

namespace sprat::forest {

using kernels::kPageThresholds;
using kernels::kSweepRows;
using kernels::Lane;

// The first lanes hold the outcomes of one tree's tests of sets, and the channels' follow.
class Sweeper::Planner {
 public:
  Planner(const Forest& forest, std::span<const uint32_t> trees, const Codes& codes)
      : forest_(forest), trees_(trees), codes_(codes), uses_(forest.channels.size()) {}

  bool plan(Sweeper& sweeper, const Allocator& allocator) {
    sweeper.lane_count_ = collect_tests();
    // No value reaches NaN, so it comes last.
    std::sort(borders_.begin(), borders_.end(), [](const Border& a, const Border& b) {
      if (a.channel != b.channel) return a.channel < b.channel;
      return std::isnan(b.threshold) ? !std::isnan(a.threshold) : a.threshold < b.threshold;
    });
    ranks_.resize(borders_.size());
    steps_.reserve(2 * borders_.size() + 8 * uses_.size());
    auto next = borders_.begin();
    for (int32_t channel = 0; channel < std::ssize(uses_); ++channel) {
      const auto first = next;
      while (next != borders_.end() && next->channel == channel) ++next;
      add_channel(channel, {first, next}, sweeper);
      if (sweeper.lane_count_ > std::numeric_limits<uint16_t>::max()) return false;
    }
    sweeper.splits_ = Array<kernels::SweptSplit>(entries_.size(), allocator);
    for (const uint32_t tree : trees_) add_tree(forest_.trees[tree], sweeper);
    sweeper.pages_ = Array<kernels::SetPage>(pages_, allocator);
    if (forest_.channels.may_need_doubles()) sweeper.double_steps_ = {steps_, allocator};
    if (forest_.channels.may_need_floats()) {
      sweeper.float_steps_ = Array<float>(steps_.size(), allocator);
      std::transform(steps_.begin(), steps_.end(), sweeper.float_steps_.data(), least_float_from);
    }
    return true;
  }

 private:
  struct Use {
    bool has_sets = false;
    bool needs_twin = false;
    int32_t lane = 0;
    int32_t twin_lane = 0;
  };

  // One of a channel's thresholds, which any number of splits may share.
  struct Border {
    double threshold;
    int32_t channel;
    uint32_t number;
  };

  // Numbers each different pair of a channel and a threshold, in one table for all channels.
  uint32_t number_of(const Test& test) {
    const double threshold = std::isnan(test.threshold) ? kNan : test.threshold;
    const auto bits = std::bit_cast<uint64_t>(threshold);
    // Where two pairs have one key, the later takes the next.
    for (uint64_t key = bits + test.channel * channel_factor_;; ++key) {
      const uint32_t number = seen_.add(key) - 1;
      if (number == borders_.size()) borders_.push_back({threshold, test.channel, number});
      const Border& known = borders_[number];
      if (known.channel == test.channel && std::bit_cast<uint64_t>(known.threshold) == bits) {
        return number;
      }
    }
  }

  // Returns the most tests of sets in one tree.
  int64_t collect_tests() {
    int64_t most_sets = 0;
    size_t splits = 0;
    for (const uint32_t tree : trees_) splits += forest_.trees[tree].splits;
    reserve_to_fill(entries_, splits);
    borders_.reserve(splits);
    // Most forests have a few hundred borders for a channel at most.
    seen_.reserve(std::min(splits / 2, 256 * uses_.size()));
    for (const uint32_t tree : trees_) {
      int64_t sets = 0;
      for (const Split& split : forest_.splits_of(forest_.trees[tree])) {
        const Test& test = split.test;
        Use& use = uses_[test.channel];
        uint32_t entry = 0;
        if (test.set >= 0) {
          use.has_sets = true;
          ++sets;
        } else {
          entry = number_of(test);
          use.needs_twin |= test.missing_goes_right;
        }
        entries_.push_back(entry);
      }
      most_sets = std::max(most_sets, sets);
    }
    return most_sets;
  }

  void add_channel(int32_t channel, std::span<const Border> borders, Sweeper& sweeper) {
    Use& use = uses_[channel];
    use.lane = static_cast<int32_t>(sweeper.lane_count_);
    if (use.has_sets) {
      const auto pages = static_cast<int32_t>(divide_up(codes_.count(channel), kPageCodes));
      sweeper.sets_.push_back({channel, use.lane, pages});
      sweeper.lane_count_ += 1 + pages;
    }
    if (borders.empty()) return;

    const auto count = static_cast<int32_t>(borders.size());
    for (int32_t rank = 0; rank < count; ++rank) ranks_[borders[rank].number] = rank;
    const int32_t pages = divide_up(count, kPageThresholds);
    use.twin_lane = use.needs_twin ? use.lane + pages : -1;
    sweeper.lane_count_ += use.needs_twin ? 2 * pages : pages;
    NumberChannel& numbers = sweeper.numbers_.emplace_back(
        NumberChannel{channel, use.lane, use.twin_lane, steps_.size(), count, 0, pages});
    // A level costs as much as about 30 pivots, and with 32 one level serves a whole page.
    for (; numbers.pivots > 32; numbers.pivots /= 8) ++numbers.levels;
    for (int32_t level = 0; level <= numbers.levels; ++level) {
      const int64_t span = int64_t{1} << 3 * (numbers.levels - level);
      const int64_t length =
          level == 0 ? round_up(numbers.pivots, 8) : int64_t{numbers.pivots + 1} << 3 * level;
      for (int64_t i = 1; i <= length; ++i) {
        steps_.push_back(i * span <= count ? borders[i * span - 1].threshold : kNan);
      }
    }
  }

  void add_set(const Test& test, uint16_t lane) {
    const auto bit_lane = static_cast<uint16_t>(uses_[test.channel].lane);
    const size_t first = pages_.size();
    const auto start = [&](uint32_t page) {
      const auto byte_lane = static_cast<uint16_t>(bit_lane + 1 + page);
      if (pages_.size() > first && pages_.back().byte_lane == byte_lane) return;
      pages_.push_back({{}, byte_lane, bit_lane, lane, pages_.size() == first});
    };
    for (const uint32_t code : codes_.going_right(forest_, test)) {
      start(code / kPageCodes);
      pages_.back().members[code % kPageCodes / 8] |= 1 << code % 8;
    }
    if (pages_.size() == first) start(0);
  }

  void add_tree(const Tree& tree, Sweeper& sweeper) {
    const std::span<const Split> splits = forest_.splits_of(tree);
    const auto first_page = static_cast<uint32_t>(pages_.size());
    kernels::SweptSplit* swept = sweeper.splits_.data() + next_split_;
    uint16_t set_lane = 0;
    for (size_t i = 0; i < splits.size(); ++i) {
      const Test& test = splits[i].test;
      if (test.set >= 0) {
        add_set(test, set_lane);
        swept[i] = {{set_lane, set_lane}, 0};
        ++set_lane;
        continue;
      }
      const Use& use = uses_[test.channel];
      const uint32_t rank = ranks_[entries_[next_split_ + i]];
      const auto lane = [&](int32_t first) {
        return static_cast<uint16_t>(first + rank / kPageThresholds);
      };
      swept[i] = {{lane(use.lane), lane(test.missing_goes_right ? use.twin_lane : use.lane)},
                  static_cast<int8_t>(rank % kPageThresholds - 128)};
    }
    // Children come after their parents.
    for (size_t i = forest_.is_oblivious ? 0 : splits.size(); i-- > 0;) {
      const auto first_leaf = [&](int32_t child) {
        return child < 0 ? static_cast<uint8_t>(~child) : swept[child].first_leaf;
      };
      swept[i].first_leaf = first_leaf(splits[i].left);
      swept[i].right_leaf = first_leaf(splits[i].right);
    }
    sweeper.trees_.push_back({next_split_, tree.splits, first_page,
                              static_cast<uint32_t>(pages_.size()) - first_page, tree.first_leaf});
    next_split_ += tree.splits;
  }

  const Forest& forest_;
  std::span<const uint32_t> trees_;
  const Codes& codes_;
  std::vector<Use> uses_;
  PagedVector<uint32_t> entries_;  // The number of each split's border.
  HashIndex seen_;
  const uint64_t channel_factor_ = secret_factor();
  PagedVector<Border> borders_;
  std::vector<uint32_t> ranks_;  // Of each border by its number, among its channel's.
  PagedVector<double> steps_;
  PagedVector<kernels::SetPage> pages_;
  uint32_t next_split_ = 0;
};

std::optional<Sweeper> Sweeper::of(const Forest& forest, std::span<const uint32_t> trees,
                                   const Codes& codes, const kernels::ForestKernels& kernels,
                                   const Allocator& allocator) {
  Sweeper sweeper;
  sweeper.kernels_ = &kernels;
  sweeper.is_oblivious_ = forest.is_oblivious;
  sweeper.channel_count_ = forest.channels.size();
  if (!Planner(forest, trees, codes).plan(sweeper, allocator)) return std::nullopt;
  return sweeper;
}

template <class T>
bool Sweeper::fill_lanes(const Block<T>& block, Lane* lanes) const {
  const kernels::ValueKernels<T>& kernels = kernels_->of<T>();
  const T* steps = std::get<const T*>(
      std::tuple<const float*, const double*>(float_steps_.data(), double_steps_.data()));
  const bool has_missing = kernels.has_nan(block.values, channel_count_ * kSweepRows);
  for (const NumberChannel& numbers : numbers_) {
    kernels.bin({steps + numbers.first_step, numbers.pivots, numbers.levels, numbers.pages},
                block.channel(numbers.channel), block.rows, lanes + numbers.lane,
                has_missing && numbers.twin_lane >= 0 ? lanes + numbers.twin_lane : nullptr);
  }
  for (const SetChannel& sets : sets_) {
    Lane* pages = lanes + sets.lane + 1;
    for (Lane& page : std::span(pages, sets.pages)) page.bytes.fill(-128);
    const T* values = block.channel(sets.channel);
    for (int64_t row = 0; row < block.rows; ++row) {
      const uint32_t code = Codes::code_in(values[row]);
      lanes[sets.lane].bytes[row] = static_cast<int8_t>(1 << code % 8);
      pages[code / kPageCodes].bytes[row] = static_cast<int8_t>(code % kPageCodes / 8);
    }
  }
  return has_missing;
}

template bool Sweeper::fill_lanes(const Block<float>&, Lane*) const;
template bool Sweeper::fill_lanes(const Block<double>&, Lane*) const;

void Sweeper::find_places(size_t tree, bool has_missing, Lane* lanes, Lane& places) const {
  const SweptTree& swept = trees_[tree];
  if (swept.pages > 0) kernels_->test_sets({&pages_[swept.first_page], swept.pages}, lanes);
  const kernels::SweptSplit* splits = splits_.data() + swept.first_split;
  if (!is_oblivious_) return kernels_->sweep({splits, swept.splits}, has_missing, lanes, places);
  kernels_->sweep_levels({splits, std::min(swept.splits, 8U)}, has_missing, lanes, places);
}

void Sweeper::find_leaves(size_t tree, bool has_missing, Lane* lanes, uint32_t* leaves) const {
  const SweptTree& swept = trees_[tree];
  Lane low;
  Lane high;
  find_places(tree, has_missing, lanes, low);
  const bool is_deep = is_oblivious_ && swept.splits > 8;
  if (is_deep) {
    kernels_->sweep_levels({&splits_[swept.first_split + 8], swept.splits - 8}, has_missing, lanes,
                           high);
  }
  kernels_->widen(low, is_deep ? &high : nullptr, swept.first_leaf, leaves);
}

}  // namespace sprat::forest
