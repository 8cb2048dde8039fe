#pragma once

#include <list>
#include <mutex>

namespace sprat {

// A mutex that a forked child never inherits locked: a fork first takes them all, in the order in
// which they were made. So nest them in that order, and make or destroy none while holding one.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  void lock() { mutex_->lock(); }
  void unlock() { mutex_->unlock(); }

 private:
  std::list<std::mutex>::iterator mutex_;
};

}  // namespace sprat
