#include "heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "sprat/sprat.h"

namespace heap {
namespace {

std::atomic<int64_t> blocks = 0;
std::atomic<int64_t> bytes = 0;
std::atomic<int64_t> countdown = INT64_MAX;
std::atomic<int64_t> failure_count = 0;

void* acquire(size_t alignment, size_t size) {
  if (const int64_t left = --countdown; left < 0 && left >= -failure_count) return nullptr;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) != 0) return nullptr;
  ++blocks;
  bytes += static_cast<int64_t>(malloc_usable_size(memory));
  return memory;
}

void release(void* memory) {
  if (memory == nullptr) return;
  --blocks;
  bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void take_over_tensors() { sprat_set_allocator(acquire, release); }

int64_t live_blocks() { return blocks; }
int64_t live_bytes() { return bytes; }

Shortage::Shortage(int64_t successes, int64_t failures) {
  failure_count = failures;
  countdown = successes;
}

Shortage::~Shortage() { failure_count = 0; }

bool Shortage::has_begun() { return countdown < 0; }

}  // namespace heap

// A sanitizer has its own of every form, so none is left to call the plain one.
using Alignment = std::align_val_t;
constexpr Alignment kUsual{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

void* operator new(size_t size, Alignment alignment) {
  if (void* memory = heap::acquire(static_cast<size_t>(alignment), size)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size) { return operator new(size, kUsual); }
void* operator new[](size_t size) { return operator new(size, kUsual); }
void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return heap::acquire(static_cast<size_t>(kUsual), size);
}

// Clang 14 does not declare the forms with a size, which would then be hidden from the libraries.
#pragma GCC visibility push(default)
void operator delete(void* memory) noexcept { heap::release(memory); }
void operator delete(void* memory, size_t) noexcept { heap::release(memory); }
void operator delete(void* memory, Alignment) noexcept { heap::release(memory); }
void operator delete(void* memory, size_t, Alignment) noexcept { heap::release(memory); }
void operator delete[](void* memory) noexcept { heap::release(memory); }
void operator delete[](void* memory, size_t) noexcept { heap::release(memory); }
#pragma GCC visibility pop
