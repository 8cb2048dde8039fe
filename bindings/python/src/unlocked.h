#pragma once

#include <atomic>

#include "errors.h"

namespace sprat::python {

// Lets one thread stop another's run.
struct StopFlag {
  std::atomic<bool> is_set = false;
};

// Releases the global lock for its lifetime, and lets a run still hear Ctrl-C.
class Unlocked {
 public:
  Unlocked() : thread_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock(); }

  // Makes the run call Python's signal handlers, and stop with the exception of one that raises.
  // It also stops once `flag` is set, if that is not null.
  void listen(RunOptions& options, const StopFlag* flag = nullptr);

 private:
  void lock();
  bool signalled();

  PyThreadState* thread_;
  const StopFlag* flag_ = nullptr;
  bool may_be_main_ = true;
};

}  // namespace sprat::python
