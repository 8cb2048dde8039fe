// What the back end needs from a driver. CUDA and OpenCL each implement this and nothing more.
// Every failure is a device error that names the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/team.h"
#include "gpu/hosts/problems.h"

namespace sprat::gpu {

// Blocks and the tensors in an arena start on multiples of this, as NVIDIA's libraries prefer.
inline constexpr size_t kDeviceAlignment = 256;

// Owns a block of device memory, and holds its handle: a CUDA pointer or a cl_mem.
using Memory = std::shared_ptr<void>;

// OpenCL has no pointers into a block, so the offset is carried beside the handle.
struct Address {
  void* block = nullptr;
  size_t offset = 0;

  Address operator+(size_t bytes) const { return {block, offset + bytes}; }
};

// A kernel takes an address as two parameters: a pointer, and a 64-bit offset in bytes.
using Argument = std::variant<Address, int32_t, float>;
inline constexpr size_t kMostArguments = 192;

struct KernelSource {
  std::string name;
  std::string text;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // What Host::load makes the same kernel from.
  virtual std::string binary() const = 0;
};

struct Grid {
  int64_t groups;
  int threads;  // In each group.
};

// Queued work that can be queued again in one call: a CUDA graph.
class Recording {
 public:
  virtual ~Recording() = default;
};

// Runs work in order, and returns before it is done. For one thread at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void launch(const Kernel& kernel, Grid grid, std::span<const Argument> arguments) = 0;
  virtual void fill(Address target, uint8_t byte, size_t bytes) = 0;
  virtual void copy(Address target, Address source, size_t bytes) = 0;

  // The source has been read when this returns, perhaps by the team's threads.
  virtual void upload(Address target, const void* source, size_t bytes, Team& team) = 0;

  // The target is written by the time that finish() returns.
  virtual void download(void* target, Address source, size_t bytes) = 0;

  virtual void finish() = 0;

  // Has later work wait for what the program has queued on the device's default stream.
  virtual void await_caller() {}

  // Records what `body` queues, which must not upload, download or finish, and runs none of it.
  // Null if that cannot be done.
  virtual std::unique_ptr<Recording> record(const std::function<void()>& /*body*/) { return {}; }
  virtual void replay(const Recording& /*recording*/) {}
};

struct RoutineOperands {
  Address x;
  Address weights;
  Address residual;
  Address y;
  Address scratch;
};

// A vendor library's way to do one problem.
struct Routine {
  std::function<void(Queue&, const RoutineOperands&)> run;
  size_t scratch_bytes = 0;
};

struct HostFacts {
  std::string description;  // The maker's name for the device.
  std::string compiler;     // All that a kernel's binary depends on, besides its source.
  size_t memory_bytes = 0;
  int compute_units = 1;
  bool has_tensor_cores = false;  // As CUDA's mma.sync instruction.
  bool has_libraries = false;     // Whether plan() is worth asking.

  // Multiply-adds that take some tens of milliseconds; a run checks for a stop that often.
  int64_t work_between_stops = 0;
};

// One device. It is opened once in a process and never closed. All calls are thread-safe.
class Host {
 public:
  virtual ~Host() = default;

  virtual const HostFacts& facts() const = 0;

  // Null if the device has no room.
  virtual Memory allocate(size_t bytes) = 0;

  // Whether [pointer, pointer + bytes) is memory of this device that some other code allocated.
  virtual bool holds(const void* /*pointer*/, size_t /*bytes*/) { return false; }

  virtual std::unique_ptr<Kernel> build(const KernelSource& source) = 0;
  virtual std::unique_ptr<Kernel> load(const std::string& name, const std::string& binary) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;

  // Empty if no library takes the problem. `bias` is null, or stays valid as long as the routine.
  virtual std::optional<Routine> plan(const Product& /*problem*/, Address /*bias*/) { return {}; }
  virtual std::optional<Routine> plan(const Convolution& /*problem*/, Address /*bias*/) {
    return {};
  }

  // Why a vendor library that this host would use cannot be opened; else empty.
  enum class Library { kProducts, kConvolutions };
  virtual std::string missing_library(Library /*library*/) { return {}; }
};

}  // namespace sprat::gpu
