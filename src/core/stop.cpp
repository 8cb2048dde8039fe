#include "core/stop.h"

#include "core/error.h"
#include "core/os.h"

namespace sprat {
namespace {

// Asking can be dear (Python takes its global lock), and people do not notice this delay.
constexpr std::chrono::milliseconds kInterruptInterval{20};

}  // namespace

StopCheck::StopCheck(double timeout, Interrupt interrupt, void* context)
    : timeout_(timeout),
      interrupt_(interrupt),
      context_(context),
      start_(Clock::now()),
      last_asked_(start_) {
  if (!(timeout >= 0)) {
    fail(Fault::kUsage, "timeout is {}, but must be a positive number of seconds", timeout);
  }
}

void StopCheck::check() {
  const Clock::time_point now = Clock::now();
  if (timeout_ > 0 && std::chrono::duration<double>(now - start_).count() > timeout_) {
    fail(Fault::kCancelled, "the run passed its timeout of {} seconds", timeout_);
  }
  if (interrupt_ == nullptr || now - last_asked_ < kInterruptInterval) return;
  const os::FloatMode mode(os::FloatMode::Denormals::kKeep);  // A task may be flushing them.
  if (interrupt_(context_) != 0) fail(Fault::kCancelled, "the run was interrupted");
  last_asked_ = Clock::now();
}

}  // namespace sprat
