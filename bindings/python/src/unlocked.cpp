#include "unlocked.h"

#include <chrono>
#include <thread>

namespace sprat::python {
namespace {

bool on_main_thread() {
  const nb::module_ threading = nb::module_::import_("threading");
  return threading.attr("main_thread")().attr("ident").equal(threading.attr("get_ident")());
}

thread_local int depth = 0;

}  // namespace

void wait_for_exit() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

Unlocked::Unlocked() : thread_(PyEval_SaveThread()) { ++depth; }

Unlocked::~Unlocked() {
  --depth;
  lock();
}

bool Unlocked::is_active() { return depth > 0; }

void Unlocked::lock() {
  unless_exiting([this] { PyEval_RestoreThread(thread_); });
}

bool Unlocked::signalled() {
  if (flag_ != nullptr && flag_->is_set) return true;
  // Only the main thread handles signals, so the others need not queue for the lock again.
  if (!may_be_main_) return false;
  lock();
  try {
    if (PyErr_CheckSignals() == 0) may_be_main_ = on_main_thread();
  } catch (nb::python_error& error) {
    error.restore();
  }
  const bool raised = PyErr_Occurred() != nullptr;
  thread_ = PyEval_SaveThread();
  return raised;
}

}  // namespace sprat::python
