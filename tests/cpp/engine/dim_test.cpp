#include "graph/dim.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/faults.h"

namespace sprat {
namespace {

bool serves(const DimTape& tape, const Shape& sizes) { return tape.replay(sizes).has_value(); }

TEST(Dim, arithmetic_is_replayed_and_needs_no_guard) {
  DimTape tape;
  const Dim tokens = tape.input(10);
  const Dim result = min(ceil_div(tokens * 3 - 1, 2), 100);
  EXPECT_EQ((*tape.replay(Shape{4}))(result), 6);
  EXPECT_EQ((*tape.replay(Shape{0}))(result), 0);
  EXPECT_EQ((*tape.replay(Shape{1000}))(result), 100);
}

TEST(Dim, a_comparison_guards_its_outcome_and_reading_guards_the_number) {
  DimTape tape;
  const Dim a = tape.input(10);
  const Dim b = tape.input(20);
  EXPECT_TRUE(a < b);
  EXPECT_TRUE(serves(tape, {1, 2}));
  EXPECT_FALSE(serves(tape, {2, 2}));
  EXPECT_EQ(b.pin(), 20);
  EXPECT_TRUE(b.is_constant());
  EXPECT_TRUE(serves(tape, {19, 20}));
  EXPECT_FALSE(serves(tape, {1, 2}));
}

TEST(Dim, common_factors_cancel_but_only_while_they_are_not_zero) {
  DimTape tape;
  const Dim batch = tape.input(2);
  const Dim tokens = tape.input(5);
  EXPECT_TRUE(floor_div(batch * tokens * 384, tokens * 32 * batch).is_always(12));
  EXPECT_TRUE(serves(tape, {7, 1}));
  EXPECT_FALSE(serves(tape, {7, 0}));
}

TEST(Dim, overflow_is_an_error_and_fails_a_replay) {
  DimTape tape;
  const Dim side = tape.input(2);
  EXPECT_EQ((side * side).example(), 4);
  EXPECT_FALSE(serves(tape, {1LL << 40}));
  EXPECT_EQ(fault_of([&] { (side * INT64_MAX).example(); }), Fault::kLimit);
}

// A seeded computation that branches on its own comparisons.
Dims compute(Dims dims, unsigned seed) {
  std::mt19937 random(seed);
  for (int step = 0; step < 8; ++step) {
    const Dim a = dims[random() % dims.size()];
    const Dim b = random() % 3 == 0 ? Dim(random() % 4) : dims[random() % dims.size()];
    switch (random() % 8) {
      case 0: dims.push_back(a + b); break;
      case 1: dims.push_back(a - b); break;
      case 2: dims.push_back(min(a * b, 1000)); break;
      case 3: dims.push_back(b != 0 ? floor_div(a * b * 6, b * 2) : a); break;
      case 4: dims.push_back(b != 0 ? floor_div(a, b) : b); break;
      case 5: dims.push_back(max(a, b)); break;
      case 6: dims.push_back(a == b ? a + 1 : b); break;
      default: dims.push_back(a < b ? a : b * 2);
    }
  }
  return dims;
}

TEST(Dim, a_replay_that_passes_its_guards_equals_a_fresh_computation) {
  std::mt19937 random(3);
  const auto size = [&] { return static_cast<int64_t>(random() % 5); };
  int served = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    DimTape tape;
    const Dims traced = compute({tape.input(size()), tape.input(size())}, seed);
    const Shape other{size(), size()};
    if (const std::optional<DimValues> values = tape.replay(other)) {
      ASSERT_EQ((*values)(traced), pin(compute(to_dims(other), seed))) << "seed " << seed;
      ++served;
    }
  }
  EXPECT_GT(served, 500);
}

}  // namespace
}  // namespace sprat
