#include "kernels/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/harness.h"

namespace sprat::kernels {
namespace {

class ForestKernel : public Kernel {
 protected:
  void SetUp() override {
    if (forest().sweep == nullptr) GTEST_SKIP() << "without vectors of bytes, trees are walked";
  }

  static const ForestKernels& forest() { return forest_kernels(kernels()); }

  Lane random_lane(int64_t least, int64_t most) {
    Lane lane;
    for (int8_t& byte : lane.bytes) byte = static_cast<int8_t>(between(least, most));
    return lane;
  }

  // Adds the splits of a random tree over these leaves, in preorder.
  void grow(int first, int count, std::vector<SweptSplit>& splits) {
    if (count == 1) return;
    const auto left = static_cast<int>(between(1, count - 1));
    splits.push_back({{0, static_cast<uint16_t>(between(0, 7))},
                      static_cast<int8_t>(between(-128, 126)),
                      static_cast<uint8_t>(first),
                      static_cast<uint8_t>(first + left)});
    grow(first, left, splits);
    grow(first + left, count - left, splits);
  }

  template <class T>
  void expect_ranks() {
    // The thresholds are 0 to 299, under four pivots and two levels.
    constexpr int kCount = 300;
    std::vector<T> steps;
    for (const auto& [span, length] : {std::pair{64, 8}, {8, 40}, {1, 320}}) {
      for (int i = 1; i <= length; ++i) steps.push_back(i * span <= kCount ? i * span - 1 : NAN);
    }
    std::vector<T> x(kSweepRows);
    for (T& value : x) value = between(0, 9) == 0 ? NAN : static_cast<T>(between(-9, 620)) / 2;
    std::array<Lane, 4> lanes{};
    forest().of<T>().bin({steps.data(), 4, 2, 2}, x.data(), kSweepRows, &lanes[0], &lanes[2]);
    for (int row = 0; row < kSweepRows; ++row) {
      const int rank = x[row] >= 0 ? std::min(static_cast<int>(x[row]) + 1, kCount) : 0;
      for (int page = 0; page < 2; ++page) {
        const int bin = std::clamp(rank - page * kPageThresholds, 0, kPageThresholds) - 128;
        ASSERT_EQ(lanes[page].bytes[row], bin) << x[row];
        ASSERT_EQ(lanes[2 + page].bytes[row], std::isnan(x[row]) ? 127 : bin) << x[row];
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Each, ForestKernel, testing::ValuesIn(supported()),
                         [](const auto& test) { return test.param.name; });

TEST_P(ForestKernel, a_bin_counts_the_thresholds_that_a_value_reaches) {
  expect_ranks<float>();
  expect_ranks<double>();
}

TEST_P(ForestKernel, a_sweep_ends_where_a_walk_does) {
  std::array<Lane, 8> lanes;
  for (Lane& lane : lanes) lane = random_lane(-128, 127);
  for (const int leaves : {1, 2, 31, 200, 256}) {
    std::vector<SweptSplit> splits;
    grow(0, leaves, splits);
    Lane places;
    forest().sweep(splits, true, lanes.data(), places);
    std::array<uint32_t, kSweepRows> widened{};
    forest().widen(places, nullptr, 1000, widened.data());
    for (int row = 0; row < kSweepRows; ++row) {
      int first = 0;
      for (int at = 0, end = leaves; end - first > 1;) {
        const SweptSplit& split = splits[at];
        const bool is_right = lanes[split.lanes[1]].bytes[row] > split.bin;
        at += is_right ? split.right_leaf - first : 1;
        (is_right ? first : end) = split.right_leaf;
      }
      ASSERT_EQ(widened[row], 1000 + first);
    }
  }
}

TEST_P(ForestKernel, a_set_holds_its_own_codes_and_none_of_another_page) {
  std::array<Lane, 3> lanes{random_lane(0, 15), random_lane(0, 7), random_lane(0, 1)};
  for (int8_t& bit : lanes[1].bytes) bit = static_cast<int8_t>(1 << bit);
  for (int row = 0; row < kSweepRows; row += 5) lanes[0].bytes[row] = -128;
  SetPage page{{}, 0, 1, 2, true};
  for (uint8_t& byte : page.members) byte = static_cast<uint8_t>(between(0, 255));
  forest().test_sets({&page, 1}, lanes.data());
  for (int row = 0; row < kSweepRows; ++row) {
    const bool is_member =
        row % 5 != 0 && (page.members[lanes[0].bytes[row]] & lanes[1].bytes[row]);
    ASSERT_EQ(lanes[2].bytes[row], is_member);
  }
}

TEST_P(ForestKernel, planes_give_each_row_its_own_leaves) {
  const Floats values = random_floats(kMostPlaneLeaves);
  std::array<LeafPlanes, kMostPlaneLeaves / 16> planes{};
  for (int leaf = 0; leaf < values.size(); ++leaf) {
    const uint32_t before = leaf < 16 ? 0 : std::bit_cast<uint32_t>(values[leaf - 16]);
    const uint32_t bits = std::bit_cast<uint32_t>(values[leaf]) ^ before;
    for (int byte = 0; byte < 4; ++byte)
      planes[leaf / 16].bytes[byte][leaf % 16] = bits >> 8 * byte;
  }
  const std::array<PlanedTree, 2> trees{{{planes.data(), 1}, {planes.data(), 8}}};
  const std::array places{random_lane(0, 15), random_lane(0, 127)};
  const Floats sums(kSweepRows);
  forest().sum_planes(trees, places.data(), sums.data());
  for (int row = 0; row < kSweepRows; ++row) {
    ASSERT_EQ(sums[row], values[places[0].bytes[row]] + values[places[1].bytes[row]]);
  }
}

}  // namespace
}  // namespace sprat::kernels
