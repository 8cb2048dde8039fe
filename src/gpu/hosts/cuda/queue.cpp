#include "gpu/hosts/cuda/queue.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/checked.h"

namespace sprat::gpu::cuda {
namespace {

constexpr size_t kStagingBytes = size_t{16} << 20;

// One piece crosses the bus while the CPU copies the next into pinned memory.
constexpr size_t kPieceBytes = size_t{4} << 20;

// One core copies far slower than the bus, but waking another costs as much as copying this.
constexpr int64_t kBytesForThread = int64_t{512} << 10;

struct CudaGraph : Recording {
  Owned executable;
};

}  // namespace

CudaKernel::CudaKernel(void* context, const std::string& name, std::string binary)
    : binary_(std::move(binary)) {
  const ContextScope scope(context);
  void* module = nullptr;
  must(driver().cuModuleLoadData, &module, binary_.data());
  module_ = own(context, module, driver().cuModuleUnload);
  must(driver().cuModuleGetFunction, &function_, module, name.c_str());
}

CudaQueue::CudaQueue(void* context) : context_(context) {
  const ContextScope scope(context_);
  void* handle = nullptr;
  // A blocking stream could not be recorded while the program uses the default one.
  must(driver().cuStreamCreate, &handle, kNonBlockingStream);
  stream_ = own(context_, handle, driver().cuStreamDestroy_v2);
  must(driver().cuEventCreate, &handle, kUntimedEvent);
  caller_event_ = own(context_, handle, driver().cuEventDestroy_v2);
  must(driver().cuMemHostAlloc, &handle, kStagingBytes, 0);
  staging_ = own(context_, handle, driver().cuMemFreeHost);
}

void CudaQueue::launch(const Kernel& kernel, Grid grid, std::span<const Argument> arguments) {
  std::array<void*, 2 * kMostArguments> parameters;
  size_t next = 0;
  const auto pass = [&](const void* value) { parameters.at(next++) = const_cast<void*>(value); };
  for (const Argument& argument : arguments) {
    if (const auto* address = std::get_if<Address>(&argument)) {
      pass(&address->block);
      pass(&address->offset);
    } else {
      std::visit([&](const auto& number) { pass(&number); }, argument);
    }
  }
  const ContextScope scope(context_);
  must(driver().cuLaunchKernel, static_cast<const CudaKernel&>(kernel).function(), grid.groups, 1,
       1, grid.threads, 1, 1, 0, stream(), parameters.data(), nullptr);
}

void CudaQueue::fill(Address target, uint8_t byte, size_t bytes) {
  const ContextScope scope(context_);
  must(driver().cuMemsetD8Async, number_of(target), byte, bytes, stream());
}

void CudaQueue::copy(Address target, Address source, size_t bytes) {
  const ContextScope scope(context_);
  must(driver().cuMemcpyDtoDAsync_v2, number_of(target), number_of(source), bytes, stream());
}

std::byte* CudaQueue::stage(size_t bytes) {
  if (staged_bytes_ + bytes > kStagingBytes) finish();
  std::byte* place = static_cast<std::byte*>(staging_.get()) + staged_bytes_;
  staged_bytes_ += round_up(bytes, kDeviceAlignment);
  return place;
}

void CudaQueue::upload(Address target, const void* source, size_t bytes, Team& team) {
  const ContextScope scope(context_);
  for (size_t done = 0; done < bytes; done += kPieceBytes) {
    const size_t piece = std::min(kPieceBytes, bytes - done);
    std::byte* staged = stage(piece);
    const std::byte* from = static_cast<const std::byte*>(source) + done;
    team.for_ranges(piece, kBytesForThread, [&](int64_t begin, int64_t end) {
      std::memcpy(staged + begin, from + begin, end - begin);
    });
    must(driver().cuMemcpyHtoDAsync_v2, number_of(target + done), staged, piece, stream());
  }
}

void CudaQueue::download(void* target, Address source, size_t bytes) {
  const ContextScope scope(context_);
  for (size_t done = 0; done < bytes; done += kPieceBytes) {
    const size_t piece = std::min(kPieceBytes, bytes - done);
    std::byte* staged = stage(piece);
    must(driver().cuMemcpyDtoHAsync_v2, staged, number_of(source + done), piece, stream());
    downloads_.push_back({static_cast<std::byte*>(target) + done, staged, piece});
  }
}

void CudaQueue::finish() {
  // Taken first: after a failure their targets are freed, and must not be written by a later call.
  const std::vector<Download> downloads = std::exchange(downloads_, {});
  const ContextScope scope(context_);
  must(driver().cuStreamSynchronize, stream());
  for (const Download& arrived : downloads) {
    std::memcpy(arrived.target, arrived.staged, arrived.bytes);
  }
  staged_bytes_ = 0;
}

void CudaQueue::await_caller() {
  const ContextScope scope(context_);
  must(driver().cuEventRecord, caller_event_.get(), nullptr);
  must(driver().cuStreamWaitEvent, stream(), caller_event_.get(), 0);
}

std::unique_ptr<Recording> CudaQueue::record(const std::function<void()>& body) {
  const ContextScope scope(context_);
  must(driver().cuStreamBeginCapture_v2, stream(), kThreadLocalCapture);
  // Another thread that synchronises the whole device spoils a capture. The caller then queues the
  // work itself, and meets again any failure that is real.
  bool is_whole = true;
  try {
    body();
  } catch (const std::exception&) {
    is_whole = false;
  }
  void* graph = nullptr;
  if (driver().cuStreamEndCapture(stream(), &graph) != 0) return {};
  const Owned captured = own(context_, graph, driver().cuGraphDestroy);
  void* executable = nullptr;
  if (!is_whole || driver().cuGraphInstantiateWithFlags(&executable, graph, 0) != 0) return {};
  auto recording = std::make_unique<CudaGraph>();
  recording->executable = own(context_, executable, driver().cuGraphExecDestroy);
  return recording;
}

void CudaQueue::replay(const Recording& recording) {
  const ContextScope scope(context_);
  must(driver().cuGraphLaunch, static_cast<const CudaGraph&>(recording).executable.get(), stream());
}

}  // namespace sprat::gpu::cuda
