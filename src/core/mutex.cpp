#include "core/mutex.h"

#include "core/os.h"

namespace sprat {
namespace {

struct Registry {
  std::mutex guard;
  std::list<std::mutex> mutexes;
};

Registry& registry();

void lock_all() {
  registry().guard.lock();
  for (std::mutex& mutex : registry().mutexes) mutex.lock();
}

void unlock_all() {
  for (std::mutex& mutex : registry().mutexes) mutex.unlock();
  registry().guard.unlock();
}

Registry& registry() {
  // Never destroyed, since a host may free its models while the process exits.
  static Registry* const instance = [] {
    os::on_fork(lock_all, unlock_all, unlock_all);
    return new Registry;
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().guard);
  mutex_ = registry().mutexes.emplace(registry().mutexes.end());
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().guard);
  registry().mutexes.erase(mutex_);
}

}  // namespace sprat
