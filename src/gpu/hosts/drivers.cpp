#include "gpu/hosts/drivers.h"

#include <atomic>
#include <map>
#include <mutex>

#include "core/os.h"

namespace sprat::gpu {
namespace {

std::atomic<bool> lost = false;

}  // namespace

bool drivers_are_lost() { return lost.load(std::memory_order_relaxed); }

void claim_drivers() {
  if (drivers_are_lost()) {
    fail(Fault::kDevice,
         "a GPU cannot be used in a process that was forked after its parent had used one; start "
         "the process with \"spawn\", or fork before loading the model");
  }
  static std::once_flag watching;
  std::call_once(watching, [] { os::on_fork(nullptr, nullptr, [] { lost = true; }); });
}

void expect_device(const Driver& driver, int index) {
  claim_drivers();
  const int count = driver.device_count();
  if (index >= count) {
    fail(Fault::kDevice, "there is no device {}:{}; this machine has {} {} device{}", driver.name,
         index, count, driver.name, count == 1 ? "" : "s");
  }
}

Host& open_host(const Driver& driver, int index) {
  claim_drivers();
  static std::mutex mutex;
  // Never destroyed: at exit a driver may be gone before its users are.
  static auto* const hosts = new std::map<std::pair<const Driver*, int>, std::unique_ptr<Host>>;
  const std::lock_guard lock(mutex);
  expect_device(driver, index);
  std::unique_ptr<Host>& host = (*hosts)[{&driver, index}];
  if (!host) host = driver.open(index);
  return *host;
}

}  // namespace sprat::gpu
