#pragma once

#include <memory>
#include <string_view>

#include "gpu/hosts/host.h"

namespace sprat::gpu {

// A kind of device. Its calls throw a device error if the driver is missing.
struct Driver {
  std::string_view name;
  int (*device_count)();
  std::unique_ptr<Host> (*open)(int index);
};

extern const Driver kCuda;
extern const Driver kOpenCl;

// A device error unless the driver has a device of that index.
void expect_device(const Driver& driver, int index);

// The process's one host for that device.
Host& open_host(const Driver& driver, int index);

// Whether this process is the child of a fork made after a driver was started. No driver survives
// that, and a call to one may hang, so even its objects are left unfreed.
bool drivers_are_lost();

// A device error if drivers_are_lost(). Call before the first call to a driver, and before a run.
void claim_drivers();

}  // namespace sprat::gpu
