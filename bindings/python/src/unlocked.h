#pragma once

#include <atomic>

#include "errors.h"

namespace sprat::python {

// Lets one thread stop another's run.
struct StopFlag {
  std::atomic<bool> is_set = false;
};

[[noreturn]] void wait_for_exit();

// An exiting Python before 3.14 unwinds any daemon thread that asks for the global lock, which
// would abort the process at the first destructor. This waits for the exit, as later versions do.
template <class Body>
auto unless_exiting(const Body& body) {
  try {
    return body();
  } catch (...) {
    wait_for_exit();
  }
}

// Holds the global lock for its lifetime, on any thread.
class Locked {
 public:
  Locked() : state_(unless_exiting(PyGILState_Ensure)) {}
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Releases the global lock for its lifetime, and lets a run still hear Ctrl-C.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

  // Whether this thread is within one, and so will return to Python.
  static bool is_active();

  // Makes a run or a warm-up call Python's signal handlers, and stop with the exception of one that
  // raises. It also stops once `flag` is set, if that is not null.
  template <class Options>
  void listen(Options& options, const StopFlag* flag = nullptr) {
    flag_ = flag;
    options.interrupt = [](void* self) {
      return static_cast<Unlocked*>(self)->signalled() ? 1 : 0;
    };
    options.interrupt_context = this;
  }

 private:
  void lock();
  bool signalled();

  PyThreadState* thread_;
  const StopFlag* flag_ = nullptr;
  bool may_be_main_ = true;
};

}  // namespace sprat::python
