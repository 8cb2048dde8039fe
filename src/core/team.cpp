#include "core/team.h"

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <span>
#include <thread>

#include "core/allocator.h"
#include "core/limits.h"
#include "core/os.h"

namespace sprat {
namespace {

// The tasks that one thread starts on. Others take from it once their own are gone.
struct alignas(kAlignment) Share {
  std::atomic<int64_t> next = 0;
  int64_t end = 0;
};

struct Job {
  const void* closure;
  void (*call)(const void* closure, int64_t task, int thread);
  Share& own_share;
  std::span<Worker* const> workers;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  // Keeps the first exception.
  template <class Work>
  void attempt(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

void work_on(Job& job, int thread, StopCheck* stop) noexcept;

}  // namespace

// One thread of the pool, and its mailbox.
class Worker {
 public:
  bool borrow() { return !borrowed_.exchange(true); }
  void give_back() { borrowed_ = false; }
  Share& share() { return share_; }

  void offer(Job& job, int thread) {
    job_ = &job;
    thread_ = thread;
    if (state_.exchange(kOffered) == kAsleep) os::wake(state_);
  }

  // Withdraws the offer if it is not yet taken, so that nobody waits for a thread to wake up.
  void finish(Job& job, StopCheck& stop) {
    uint32_t offered = kOffered;
    if (state_.compare_exchange_strong(offered, kIdle)) return;
    for (int64_t spins = 0; state_.load(std::memory_order_acquire) == kWorking; ++spins) {
      if (spins < kSpinsBeforeYield) {
        os::relax();
        continue;
      }
      // A long wait may mean that the worker needs this very core, or has a long task to give up.
      std::this_thread::yield();
      if (!job.failed) job.attempt([&] { stop.poll(); });
    }
  }

  [[noreturn]] void serve() {
    const os::FloatMode mode(os::FloatMode::Denormals::kKeep);
    for (;;) {
      spin();
      uint32_t state = kOffered;
      if (state_.compare_exchange_strong(state, kWorking)) {
        work_on(*job_, thread_, nullptr);
        state_.store(kIdle, std::memory_order_release);
      } else if (state_.compare_exchange_strong(state = kIdle, kAsleep)) {
        while (state_ == kAsleep) os::wait(state_, kAsleep);
      }
    }
  }

 private:
  enum State : uint32_t { kIdle, kOffered, kWorking, kAsleep };

  static constexpr int kSpinsBeforeYield = 2000;

  // Waking costs tens of microseconds, so a worker stays up across the gaps within a run, and
  // just long enough after one to catch the next call of a tight loop.
  static constexpr std::chrono::microseconds kSpinInRun{500};
  static constexpr std::chrono::microseconds kSpinBetweenRuns{100};

  void spin() const {
    const auto start = std::chrono::steady_clock::now();
    do {
      for (int i = 0; i < 32; ++i) {
        if (state_.load(std::memory_order_relaxed) == kOffered) return;
        os::relax();
      }
    } while (std::chrono::steady_clock::now() - start <
             (borrowed_ ? kSpinInRun : kSpinBetweenRuns));
  }

  Share share_;
  std::atomic<uint32_t> state_ = kIdle;
  std::atomic<bool> borrowed_ = true;
  Job* job_ = nullptr;
  int thread_ = 0;
};

namespace {

void work_on(Job& job, int thread, StopCheck* stop) noexcept {
  job.attempt([&] {
    const size_t shares = job.workers.size() + 1;
    for (size_t turn = 0; turn < shares; ++turn) {
      const size_t owner = (thread + turn) % shares;
      Share& share = owner == 0 ? job.own_share : job.workers[owner - 1]->share();
      while (!job.failed.load(std::memory_order_relaxed)) {
        const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
        if (task >= share.end) break;
        job.call(job.closure, task, thread);
        if (stop != nullptr) stop->poll();
      }
    }
  });
}

// The process's workers, started as teams ask for them and never ended. It takes no lock, so a
// forked child, which has none of the threads, only has to forget them.
class Pool {
 public:
  static Pool& instance() {
    static Pool pool;
    return pool;
  }

  // Puts idle workers after the first `count` until there is no room, or none is left.
  void lend(std::span<Worker*> workers, size_t& count) {
    const size_t slots = std::min(std::max(workers.size(), spare_cpus_), slots_.size());
    for (size_t i = 0; i < slots && count < workers.size(); ++i) {
      Worker* worker = slots_[i];
      if (worker == nullptr) {
        worker = start(slots_[i]);
      } else if (!worker->borrow()) {
        continue;
      }
      if (worker != nullptr) workers[count++] = worker;
    }
  }

 private:
  Pool() {
    os::on_fork(nullptr, nullptr, [] {
      for (std::atomic<Worker*>& slot : instance().slots_) slot = nullptr;
    });
  }

  // The new worker is already borrowed. If its thread cannot start it stays so, and teams do
  // without it: fewer threads are slower, not wrong.
  static Worker* start(std::atomic<Worker*>& slot) {
    auto worker = std::make_unique<Worker>();
    Worker* empty = nullptr;
    if (!slot.compare_exchange_strong(empty, worker.get())) return nullptr;
    const auto serve = [](void* self) { static_cast<Worker*>(self)->serve(); };
    return os::start_thread(serve, worker.release()) ? slot.load() : nullptr;
  }

  size_t spare_cpus_ = os::usable_cpus() - 1;
  std::array<std::atomic<Worker*>, limits::kThreads - 1> slots_{};
};

}  // namespace

Team::~Team() {
  for (Worker* worker : std::span(workers_).first(worker_count_)) worker->give_back();
}

int Team::gather(int wanted) {
  const size_t helpers = std::clamp(wanted, 1, std::min(threads_, limits::kThreads)) - 1;
  if (worker_count_ < helpers) {
    Pool::instance().lend(std::span(workers_).first(helpers), worker_count_);
  }
  return static_cast<int>(std::min(helpers, worker_count_)) + 1;
}

// Only the caller may ask, since an interrupt is its host's code. A worker learns of the answer.
void Team::check_stop() {
  if (std::this_thread::get_id() == caller_) return stop_.poll();
  if (has_failed_->load(std::memory_order_relaxed)) fail(Fault::kCancelled, "the run has stopped");
}

void Team::share(int64_t tasks, const void* closure, Call call) {
  if (tasks == 0) return;
  const int shares = gather(static_cast<int>(std::min<int64_t>(threads_, tasks)));

  Share own_share;
  Job job{closure, call, own_share, std::span(workers_).first(shares - 1)};
  for (int thread = 0; thread < shares; ++thread) {
    Share& share = thread == 0 ? own_share : workers_[thread - 1]->share();
    share.next.store(tasks * thread / shares, std::memory_order_relaxed);
    share.end = tasks * (thread + 1) / shares;
  }
  has_failed_ = &job.failed;
  for (int thread = 1; thread < shares; ++thread) workers_[thread - 1]->offer(job, thread);
  work_on(job, 0, &stop_);
  for (Worker* worker : job.workers) worker->finish(job, stop_);
  has_failed_ = nullptr;
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace sprat
