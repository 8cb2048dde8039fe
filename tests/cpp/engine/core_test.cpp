#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>

#include "core/allocator.h"
#include "core/mutex.h"
#include "core/strided.h"
#include "core/team.h"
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

// Whether `threads` tasks get to run at the same moment.
bool meet(int threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  const auto in_time = [&] { return std::chrono::steady_clock::now() < deadline; };
  std::atomic<int> arrived = 0;
  Team(threads).for_each(threads, [&](int64_t /*task*/, int /*thread*/) {
    for (++arrived; arrived < threads && in_time();) std::this_thread::yield();
  });
  return in_time();
}

TEST(Team, really_uses_the_threads_that_it_is_given) { EXPECT_TRUE(meet(7)); }

TEST(Team, does_each_task_once_while_other_teams_compete) {
  std::vector<std::thread> callers;
  for (const int threads : {1, 2, 3, 7}) {
    callers.emplace_back([threads] {
      for (int64_t tasks = 0; tasks < 300; ++tasks) {
        std::vector<int> done(tasks);
        std::vector<std::atomic<bool>> busy(threads);
        Team(threads).for_each(tasks, [&](int64_t task, int thread) {
          EXPECT_FALSE(busy.at(thread).exchange(true));
          ++done.at(task);
          busy[thread] = false;
        });
        EXPECT_EQ(done, std::vector<int>(tasks, 1));
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(Team, an_error_in_any_task_reaches_the_caller_and_the_team_goes_on) {
  Team team(3);
  for (int64_t bad = 0; bad < 9; ++bad) {
    const auto body = [&](int64_t task, int /*thread*/) {
      if (task == bad) fail(Fault::kInput, "bad");
    };
    EXPECT_EQ(fault_of([&] { team.for_each(9, body); }), Fault::kInput);
  }
}

TEST(Team, a_timeout_abandons_the_remaining_tasks) {
  Team team(2, StopCheck(0.001, nullptr, nullptr));
  EXPECT_EQ(fault_of([&] { team.for_each(int64_t{1} << 50, [](int64_t, int) {}); }),
            Fault::kCancelled);
}

TEST(Fork, a_child_has_its_own_workers_and_no_lock_held) {
  ASSERT_TRUE(meet(2));
  ForkSafeMutex mutex;
  std::atomic<bool> held = false;
  std::thread holder([&] {
    const std::lock_guard lock(mutex);
    held = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  });
  while (!held) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const std::lock_guard lock(mutex);
    _exit(meet(2) ? 0 : 1);
  }
  holder.join();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Team, a_stop_reaches_a_task_that_would_never_end_on_any_thread) {
  for (const int64_t endless : {0, 1}) {
    std::atomic<int> started = 0;
    const auto once_both_have_started = [](void* count) {
      return *static_cast<std::atomic<int>*>(count) == 2 ? 1 : 0;
    };
    Team team(2, StopCheck(0, once_both_have_started, &started));
    const auto work = [&](int64_t task, int /*thread*/) {
      for (++started; started < 2 || task == endless;) team.poll_stop();
    };
    ASSERT_EQ(team.gather(2), 2);
    EXPECT_EQ(fault_of([&] { team.for_each(2, work); }), Fault::kCancelled);
  }
}

}  // namespace
}  // namespace sprat
