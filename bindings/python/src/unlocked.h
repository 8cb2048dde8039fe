#pragma once

#include "errors.h"

namespace sprat::python {

// Releases the global lock for its lifetime, and lets a run still hear Ctrl-C.
class Unlocked {
 public:
  Unlocked() : thread_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock(); }

  // Makes the run call Python's signal handlers, and stop with the exception of one that raises.
  void listen(RunOptions& options);

 private:
  void lock();
  bool signalled();

  PyThreadState* thread_;
  bool may_be_main_ = true;
};

}  // namespace sprat::python
