#include "core/team.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "core/mutex.h"
#include "engine/faults.h"

namespace sprat {
namespace {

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

}  // namespace
}  // namespace sprat
