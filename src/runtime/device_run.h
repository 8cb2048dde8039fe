#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "runtime/device_plan.h"
#include "runtime/inputs.h"

namespace sprat {

// What one run at a time uses on a device, kept for the next.
struct DeviceWorkspace {
  // By the first task of each stretch. A plan is recorded when it comes here for the second time.
  struct Recordings {
    uint64_t plan;
    std::map<size_t, std::unique_ptr<gpu::Recording>> stretches = {};
    uint64_t runs = 0;
  };

  std::unique_ptr<gpu::Queue> queue;
  gpu::Memory arena;
  size_t arena_bytes = 0;
  std::list<Recordings> recordings;  // The last used first.
};

// The device's side of one run. A Plan goes through the steps, and passes the device's to this.
class DeviceRun {
 public:
  // Points `feed` at a host copy of each input on the device that cannot be used where it is.
  // If `kept` is not null, the results end in it, on the device, and those on the host are not
  // all written. An observed run waits after every step.
  DeviceRun(const DevicePlan& plan, DeviceWorkspace& workspace, Feed& feed,
            std::span<const Tensor> results, std::vector<gpu::Memory>* kept, bool is_observed);
  DeviceRun(const DeviceRun&) = delete;
  DeviceRun& operator=(const DeviceRun&) = delete;

  // Waits for the device, which may be using the caller's memory, even after a failure.
  ~DeviceRun();

  // `host` holds the operands that are in the host's memory.
  void step(size_t task, const Frame& host);

  // After the last step.
  void finish(Team& team);

  // A host copy of an output of the task that has just run, with float16 widened.
  Tensor fetch(size_t task, size_t output, Shape shape);

 private:
  void reserve_workspace();
  void take_inputs(Feed& feed);
  gpu::Address address_of(size_t storage) const;
  void enqueue(size_t task);
  void replay(size_t first);
  void transfer(const Program::Task& task, const Frame& host);
  void wait();

  const DevicePlan& plan_;
  DeviceWorkspace& workspace_;
  std::span<const Tensor> results_;
  std::vector<gpu::Memory>* kept_;
  bool is_observed_;
  std::vector<const void*> resident_inputs_;  // Null for those on the host.
  std::vector<bool> is_result_on_device_;
  std::vector<int64_t> faults_;
  std::vector<gpu::Address> operands_;
  size_t replayed_until_ = 0;
  bool is_busy_ = false;
};

}  // namespace sprat
