#pragma once

#include <chrono>

namespace sprat {

// Decides when a run must give up: at a deadline, or when the caller says so.
class StopCheck {
 public:
  using Interrupt = int (*)(void* context);

  // Never stops.
  StopCheck() = default;

  // A timeout of zero seconds means none, and `interrupt` may be null.
  StopCheck(double timeout, Interrupt interrupt, void* context);

  bool may_stop() const { return timeout_ > 0 || interrupt_ != nullptr; }

  // Throws a cancellation if it is time to stop. For the thread that called the run.
  void poll() {
    if (may_stop()) check();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void check();

  double timeout_ = 0;
  Interrupt interrupt_ = nullptr;
  void* context_ = nullptr;
  Clock::time_point start_;
  Clock::time_point last_asked_;
};

}  // namespace sprat
