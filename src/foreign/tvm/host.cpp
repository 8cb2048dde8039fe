#include "foreign/tvm/host.h"

#include <thread>
#include <utility>

namespace sprat::foreign::tvm {
namespace {

// The host that a thread works for, and its place in that host's team.
struct Serving {
  Host* host = nullptr;
  int thread = 0;
  bool is_in_task = false;
};

thread_local Serving serving;

// TVMParallelGroupEnv.
struct Group {
  void* barrier;
  int32_t tasks;
};

struct Barrier {
  std::atomic<int64_t> arrivals = 0;
  std::atomic<bool> is_broken = false;  // A task has failed, and will never arrive.
};

}  // namespace

// No exception may pass through a kernel, so each of these records it and returns a failure.
struct Callbacks {
  template <class Work>
  static int attempt(const Work& work) noexcept {
    try {
      work(*serving.host);
      return 0;
    } catch (...) {
      if (!serving.host->failed_.exchange(true)) serving.host->error_ = std::current_exception();
      return -1;
    }
  }

  static void* allocate(int /*device*/, int /*index*/, uint64_t bytes, int /*code*/, int /*bits*/) {
    void* data = nullptr;
    attempt([&](Host& host) {
      data = host.scratch_[serving.thread].take(bytes, host.call_.allocator);
    });
    return data;
  }

  static int release(int /*device*/, int /*index*/, void* data) {
    return attempt([&](Host& host) {
      if (host.scratch_[serving.thread].give_back(data)) return;
      fail(Fault::kModel, "a kernel freed memory that it had not asked for");
    });
  }

  // Kernels split their work by the number of tasks that they are told, whatever they asked for.
  static int launch(int (*task)(int id, Group* group, void* data), void* data, int wanted) {
    const Serving outer = serving;
    Barrier barrier;
    Group group{&barrier, 1};
    if (outer.is_in_task) return task(0, &group, data);
    const int status = attempt([&](Host& host) {
      Team& team = host.call_.team;
      team.poll_stop();
      group.tasks = team.gather(wanted > 0 ? wanted : team.threads());
      team.for_each(group.tasks, [&](int64_t id, int thread) {
        const Serving before = std::exchange(serving, {&host, thread, true});
        if (task(static_cast<int>(id), &group, data) != 0) barrier.is_broken = true;
        serving = before;
      });
    });
    return barrier.is_broken ? -1 : status;
  }

  static int wait_for_all(int /*id*/, Group* group) {
    constexpr int kSpinsBeforeYield = 2000;
    Barrier& barrier = *static_cast<Barrier*>(group->barrier);
    const int64_t all = (barrier.arrivals++ / group->tasks + 1) * group->tasks;
    for (int64_t spins = 0; barrier.arrivals < all; ++spins) {
      if (barrier.is_broken) return -1;
      spins < kSpinsBeforeYield ? os::relax() : std::this_thread::yield();
    }
    return 0;
  }

  static void set_error(const char* message) {
    attempt([&](Host&) { fail(Fault::kModel, "{}", message); });
  }

  static int look_up(void* /*module*/, const char* name, void** /*function*/) {
    return attempt([&](Host&) {
      fail(Fault::kModel,
           "it calls {} in TVM's runtime, which Sprat does not have; compile it without external "
           "libraries, or with Relax",
           name);
    });
  }
};

Storage::Storage(size_t bytes, const Allocator& allocator, std::string_view purpose)
    : buffer_(allocator.allocate(checked_add(bytes, kSlack), purpose)),
      data_(buffer_.data() + reinterpret_cast<uintptr_t>(buffer_.data()) % kBoundary) {
  static_assert(kBoundary == 2 * kAlignment);
}

// Takes the smallest block that fits. If none does, one is replaced, so that blocks do not pile up.
void* Scratch::take(size_t bytes, const Allocator& allocator) {
  const auto is_smaller = [](const Storage& block, size_t size) { return block.size() < size; };
  const auto fit = std::lower_bound(free_.begin(), free_.end(), bytes, is_smaller);
  if (fit != free_.end()) {
    taken_.push_back(std::move(*fit));
    free_.erase(fit);
  } else {
    if (!free_.empty()) free_.pop_back();
    taken_.emplace_back(bytes, allocator, "a kernel's working memory");
  }
  return taken_.back().data();
}

bool Scratch::give_back(const void* data) {
  const auto block = std::find_if(taken_.begin(), taken_.end(),
                                  [&](const Storage& taken) { return taken.data() == data; });
  if (block == taken_.end()) return false;
  const auto is_larger = [&](const Storage& other) { return other.size() > block->size(); };
  free_.insert(std::find_if(free_.begin(), free_.end(), is_larger), std::move(*block));
  taken_.erase(block);
  return true;
}

void Host::attach(const Library& library) {
  library.provide("__TVMBackendAllocWorkspace", Callbacks::allocate);
  library.provide("__TVMBackendFreeWorkspace", Callbacks::release);
  library.provide("__TVMBackendParallelLaunch", Callbacks::launch);
  library.provide("__TVMBackendParallelBarrier", Callbacks::wait_for_all);
}

// A kernel gets a function from look_up before it calls one, so __TVMFuncCall is never reached.
void Host::attach_in_place_of_runtime(const Library& library) {
  attach(library);
  library.provide("__TVMAPISetLastError", Callbacks::set_error);
  library.provide("__TVMBackendGetFuncFromEnv", Callbacks::look_up);
}

Host::Host(const Call& call, std::vector<Scratch>& scratch) : call_(call), scratch_(scratch) {
  scratch_.resize(std::max<size_t>(scratch_.size(), call.team.threads()));
  serving = {this};
}

Host::~Host() { serving = {}; }

}  // namespace sprat::foreign::tvm
