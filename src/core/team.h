#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "core/checked.h"
#include "core/limits.h"
#include "core/stop.h"

namespace sprat {

class Worker;

// The threads of one run: its caller, and idle workers borrowed from the process's pool when work
// is first shared out. A team may get fewer than it asks for, so no result may depend on which
// thread does what.
class Team {
 public:
  explicit Team(int threads, StopCheck stop = {}) : threads_(threads), stop_(stop) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int threads() const { return threads_; }

  // Throws if the run must stop. A long task calls it too, on whichever thread it runs.
  void poll_stop() {
    if (stop_.may_stop()) check_stop();
  }

  // Calls body(task, thread) for each task in [0, tasks), where thread < threads() picks scratch
  // space. Each thread starts on its own run of neighbouring tasks, so that steps which split
  // their data alike find it in the same core's cache, and then helps the others. The first
  // exception, or a stop, abandons the remaining tasks and is thrown here. Calls do not nest.
  template <class Body>
  void for_each(int64_t tasks, const Body& body) {
    if (tasks == 1) return body(int64_t{0}, 0);
    share(tasks, &body, [](const void* closure, int64_t task, int thread) {
      (*static_cast<const Body*>(closure))(task, thread);
    });
  }

  // Borrows workers now, and returns how many threads the team has, up to `wanted`. That many tasks
  // of for_each all run at once, so they may wait for one another.
  int gather(int wanted);

  // Calls body(begin, end) on ranges that cover [0, count), each of about `grain` or more.
  template <class Body>
  void for_ranges(int64_t count, int64_t grain, const Body& body) {
    if (count == 0) return;
    // A few ranges a thread even out a late start without much cost in claiming them.
    const int64_t ranges =
        std::clamp<int64_t>(count / std::max<int64_t>(grain, 1), 1, int64_t{4} * threads_);
    const int64_t length = divide_up(count, ranges);
    for_each(divide_up(count, length), [&](int64_t range, int /*thread*/) {
      body(range * length, std::min(count, (range + 1) * length));
    });
  }

 private:
  using Call = void (*)(const void* closure, int64_t task, int thread);

  void check_stop();
  void share(int64_t tasks, const void* closure, Call call);

  int threads_;
  StopCheck stop_;
  std::thread::id caller_ = std::this_thread::get_id();
  const std::atomic<bool>* has_failed_ = nullptr;  // Whether the work being shared out has.

  // Not a vector, so that a run allocates nothing. Only the first `worker_count_` are set.
  std::array<Worker*, limits::kThreads - 1> workers_;
  size_t worker_count_ = 0;
};

}  // namespace sprat
