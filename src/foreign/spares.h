#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/mutex.h"

namespace sprat::foreign {

// The state of earlier calls, kept for later ones. There are as many as have run at once.
template <class State>
class Spares {
 public:
  // Null if all are in use.
  std::unique_ptr<State> take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<State> state = std::move(idle_.back());
    idle_.pop_back();
    return state;
  }

  // A call that fails keeps its state to itself, since that may be left half changed.
  void put_back(std::unique_ptr<State> state) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(state));
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<State>> idle_;
};

}  // namespace sprat::foreign
