#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "core/allocator.h"
#include "core/strided.h"
#include "engine/faults.h"
#include "runtime/arena.h"

namespace sprat {
namespace {

TEST(Allocator, refuses_before_the_limit_is_passed_and_recovers) {
  const Allocator allocator(1000);
  Buffer first = allocator.allocate(600, "a test");
  EXPECT_EQ(fault_of([&] { allocator.allocate(401, "a test"); }), Fault::kLimit);
  EXPECT_EQ(fault_of([&] { allocator.allocate(SIZE_MAX, "a test"); }), Fault::kLimit);
  first = allocator.allocate(400, "a test");
  EXPECT_EQ(allocator.used(), 400);
  EXPECT_EQ(allocator.peak(), 1000);
  first.hand_over();
  EXPECT_EQ(allocator.used(), 0);
}

TEST(Allocator, memory_that_the_system_refuses_is_not_counted) {
  const Allocator allocator(SIZE_MAX);
  EXPECT_EQ(fault_of([&] { allocator.allocate(size_t{1} << 60, "a test"); }), Fault::kLimit);
  EXPECT_EQ(allocator.used(), 0);
}

TEST(Allocator, every_size_is_aligned_and_writable) {
  for (const size_t bytes : {0, 1, 4097, 2 << 20, (5 << 20) + 3}) {
    const Buffer buffer = Allocator(SIZE_MAX).allocate(bytes, "a test");
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % kAlignment, 0);
    std::fill_n(buffer.data(), bytes, std::byte{1});
  }
}

TEST(Shape, a_count_that_overflows_is_an_error_even_beside_a_zero) {
  EXPECT_EQ(fault_of([] { element_count(Shape{1LL << 32, 0, 1LL << 32}); }), Fault::kLimit);
  EXPECT_EQ(fault_of([] { byte_size(DType::kFloat32, Shape{1LL << 62}); }), Fault::kLimit);
}

TEST(StridedLoop, visits_any_range_as_index_arithmetic_does) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Shape shape(random() % 5);
    for (int64_t& size : shape) size = 1 + random() % 4;
    Shape strides = dense_strides(shape);
    for (int64_t& stride : strides) stride *= std::array{1, 1, 1, 0, -2}[random() % 5];
    const StridedLoop<1> loop(shape, {strides});
    const int64_t begin = random() % loop.count();
    const int64_t end = begin + random() % (loop.count() - begin + 1);

    Shape expected;
    for (int64_t i = begin; i < end; ++i) {
      int64_t& offset = expected.emplace_back();
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        offset += i / dense_strides(shape)[axis] % shape[axis] * strides[axis];
      }
    }
    Shape actual;
    loop.for_each_row(begin, end, [&](const StridedLoop<1>::Offsets& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) actual.push_back(at[0] + i * loop.row().strides[0]);
    });
    ASSERT_EQ(actual, expected) << to_string(shape);
  }
}

TEST(Arena, live_buffers_never_overlap_and_freed_space_is_reused) {
  std::mt19937 random(2);
  ArenaPlanner arena;
  std::vector<std::pair<size_t, size_t>> live;
  for (int step = 0; step < 5000; ++step) {
    if (live.size() > random() % 12) {
      const auto freed = live.begin() + random() % live.size();
      arena.release(freed->first, freed->second);
      live.erase(freed);
      continue;
    }
    const size_t bytes = 1 + random() % 10000;
    const size_t offset = arena.place(bytes);
    ASSERT_EQ(offset % kAlignment, 0);
    ASSERT_LE(offset + bytes, arena.size());
    for (const auto& [other, size] : live)
      ASSERT_TRUE(offset + bytes <= other || other + size <= offset);
    live.emplace_back(offset, bytes);
  }
  EXPECT_LT(arena.size(), 150000);
}

}  // namespace
}  // namespace sprat
