#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "gpu/hosts/host.h"
#include "gpu/kernel_cache.h"

namespace sprat::gpu {

// Something that does not run as the user asked, and why.
struct Fallback {
  std::string kind;  // "device", "node", "precision", "library" or "cache"
  std::string name;
  std::string reason;

  bool operator==(const Fallback&) const = default;
};

struct DeviceOptions {
  bool half_precision = false;
  std::filesystem::path cache = {};  // Empty for none.
};

// A GPU as one model uses it.
class Device {
 public:
  Device(std::string name, Host& host, DeviceOptions options);

  const std::string& name() const { return name_; }
  Host& host() const { return host_; }
  bool half_precision() const { return options_.half_precision; }

  // A device error that names `purpose` if there is no room. Thread-safe.
  Memory allocate(size_t bytes, std::string_view purpose);

  // Like allocate(), for memory that is wanted in every run. Drivers are slow to allocate and
  // free, so it comes back to this device for the next call while the device lives.
  Memory lend(size_t bytes, std::string_view purpose);

  // These are for binding, which a model does under one lock.
  std::shared_ptr<const Kernel> kernel(const std::string& key,
                                       const std::function<KernelSource()>& source);
  Queue& setup_queue();

  // Memory for trying things out, valid until the next call or the end of the binding.
  Address trial_memory(size_t bytes);
  void end_binding() { trial_ = {}; }

  // Thread-safe. A fallback is listed once, however often it is reported.
  void report(Fallback fallback);
  std::vector<Fallback> fallbacks() const;

  // From source, and so not counting those found in the cache.
  int64_t kernels_compiled() const { return kernels_compiled_; }

 private:
  struct Spares {
    std::mutex mutex;
    std::multimap<size_t, Memory> blocks;
  };

  std::unique_ptr<Kernel> load_or_build(const KernelSource& source);

  std::string name_;
  Host& host_;
  DeviceOptions options_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
  std::unordered_map<std::string, std::shared_ptr<const Kernel>> kernels_;
  std::unique_ptr<Queue> setup_queue_;
  std::pair<Memory, size_t> trial_;
  std::atomic<int64_t> kernels_compiled_ = 0;

  mutable std::mutex fallbacks_mutex_;
  std::vector<Fallback> fallbacks_;
};

}  // namespace sprat::gpu
