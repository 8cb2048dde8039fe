// Work in many short steps, each of which needs the results of the one before from every thread.
#pragma once

#include <atomic>
#include <bitset>
#include <span>
#include <thread>

#include "core/allocator.h"
#include "core/limits.h"
#include "core/os.h"
#include "core/team.h"

namespace sprat::cpu {

// How many steps of one share a thread has taken on, and how many are done.
struct Progress {
  alignas(kAlignment) std::atomic<int64_t> claimed = 0;
  alignas(kAlignment) std::atomic<int64_t> done = 0;

  void await(int64_t steps) const {
    constexpr int kSpinsBeforeYield = 4096;
    for (int64_t spins = 0; done.load(std::memory_order_acquire) < steps; ++spins) {
      spins < kSpinsBeforeYield ? os::relax() : std::this_thread::yield();
    }
  }

  bool claim(int64_t first, int64_t end) {
    return claimed == first && claimed.compare_exchange_strong(first, end);
  }
};

// Calls work(step, share) for every step and share. The work awaits the shares that it reads.
//
// A team may have fewer threads than shares, so each caller also does any share that nobody claims.
// A claim waits for the core's stores to reach the others, and so is for a stretch of steps.
template <class Work>
void in_lockstep(Team& team, std::span<Progress> shares, size_t own, int64_t steps,
                 const Work& work) {
  constexpr int64_t kStretch = 16;
  constexpr int kPatience = 64;
  for (int64_t first = 0; first < steps; first += kStretch) {
    team.poll_stop();  // Between stretches, no other thread is waiting for this one.
    const int64_t end = std::min(first + kStretch, steps);
    if (!shares[own].claim(first, end)) continue;
    std::bitset<limits::kThreads> taken;
    taken.set(own);
    for (const Progress& share : shares) share.await(first);
    int waits = 0;
    for (size_t i = 0; i < shares.size(); ++i) {
      for (; shares[i].claimed == first && waits < kPatience; ++waits) os::relax();
      if (shares[i].claim(first, end)) taken.set(i);
    }
    for (int64_t step = first; step < end; ++step) {
      for (size_t i = 0; i < shares.size(); ++i) {
        if (!taken[i]) continue;
        work(step, i);
        shares[i].done.store(step + 1, std::memory_order_release);
      }
    }
  }
}

}  // namespace sprat::cpu
