#pragma once

#include "core/team.h"

namespace sprat::ops {

// Lets a run stop in the middle of a task whose work can far exceed its operands' sizes.
class Pace {
 public:
  explicit Pace(Team& team) : team_(team) {}

  // `work` is roughly the multiplications since the last call. Throws if it is time to stop.
  void spend(int64_t work) {
    left_ -= work;
    if (left_ > 0) return;
    left_ = kBetweenPolls;
    team_.poll_stop();
  }

 private:
  // Microseconds at the least, beside which reading the clock costs nothing.
  static constexpr int64_t kBetweenPolls = 1 << 20;

  Team& team_;
  int64_t left_ = kBetweenPolls;
};

}  // namespace sprat::ops
