#include "gpu/device.h"

#include <algorithm>

#include "core/checked.h"
#include "gpu/hosts/drivers.h"

namespace sprat::gpu {
namespace {

constexpr size_t kMostSpares = 32;

}  // namespace

Device::Device(std::string name, Host& host, DeviceOptions options)
    : name_(std::move(name)), host_(host), options_(std::move(options)) {}

Memory Device::allocate(size_t bytes, std::string_view purpose) {
  bytes = round_up(std::max<size_t>(bytes, 1), kDeviceAlignment);
  if (Memory memory = host_.allocate(bytes)) return memory;
  {
    const std::lock_guard lock(spares_->mutex);
    spares_->blocks.clear();
  }
  if (Memory memory = host_.allocate(bytes)) return memory;
  fail(Fault::kDevice, "{} is out of memory: it cannot give {} bytes for {}, and has {} in all",
       name_, bytes, purpose, host_.facts().memory_bytes);
}

Memory Device::lend(size_t bytes, std::string_view purpose) {
  std::unique_lock lock(spares_->mutex);
  const auto spare = spares_->blocks.lower_bound(bytes);
  Memory memory;
  if (spare != spares_->blocks.end() && spare->first / 2 <= bytes) {
    bytes = spare->first;
    memory = std::move(spare->second);
    spares_->blocks.erase(spare);
  }
  lock.unlock();
  if (!memory) memory = allocate(bytes, purpose);

  const auto take_back = [memory, bytes, home = std::weak_ptr(spares_)](void* /*block*/) {
    const std::shared_ptr<Spares> spares = home.lock();
    if (!spares || drivers_are_lost()) return;
    const std::lock_guard returning(spares->mutex);
    if (spares->blocks.size() == kMostSpares) spares->blocks.clear();
    spares->blocks.emplace(bytes, memory);
  };
  return {memory.get(), take_back};
}

std::shared_ptr<const Kernel> Device::kernel(const std::string& key,
                                             const std::function<KernelSource()>& source) {
  std::shared_ptr<const Kernel>& known = kernels_[key];
  if (!known) known = load_or_build(source());
  return known;
}

std::unique_ptr<Kernel> Device::load_or_build(const KernelSource& source) {
  const bool has_cache = !options_.cache.empty();
  const KernelCache cache(options_.cache);
  const std::string key = host_.facts().compiler + '\n' + source.text;
  if (const std::optional<std::string> binary = has_cache ? cache.find(key) : std::nullopt) {
    try {
      return host_.load(source.name, *binary);
    } catch (const Error&) {
      // A driver may refuse what an earlier one made under the same version, so build it anew.
    }
  }
  std::unique_ptr<Kernel> built = host_.build(source);
  ++kernels_compiled_;
  if (has_cache && !cache.store(key, built->binary())) {
    report({"cache", options_.cache.string(),
            "the folder cannot be written, so each load compiles its kernels again"});
  }
  return built;
}

Queue& Device::setup_queue() {
  if (!setup_queue_) setup_queue_ = host_.make_queue();
  return *setup_queue_;
}

Address Device::trial_memory(size_t bytes) {
  if (trial_.second < bytes) {
    trial_ = {};
    trial_ = {allocate(bytes, "trying a library's kernel"), bytes};
  }
  return {trial_.first.get()};
}

void Device::report(Fallback fallback) {
  const std::lock_guard lock(fallbacks_mutex_);
  if (std::find(fallbacks_.begin(), fallbacks_.end(), fallback) != fallbacks_.end()) return;
  fallbacks_.push_back(std::move(fallback));
}

std::vector<Fallback> Device::fallbacks() const {
  const std::lock_guard lock(fallbacks_mutex_);
  return fallbacks_;
}

}  // namespace sprat::gpu
