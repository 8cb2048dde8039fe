#include "core/allocator.h"

#include <algorithm>
#include <atomic>
#include <forward_list>
#include <mutex>
#include <utility>

#include "core/checked.h"
#include "core/error.h"
#include "core/os.h"
#include "core/spare_memory.h"

namespace sprat {

struct Ledger {
  size_t limit = 0;
  std::atomic<size_t> used = 0;
  std::atomic<size_t> peak = 0;
};

namespace {

std::atomic<const MemoryFunctions*> own_functions = nullptr;

void charge(Ledger& ledger, size_t bytes, std::string_view purpose) {
  size_t used = ledger.used;
  do {
    if (bytes > ledger.limit - used) {
      fail(Fault::kLimit,
           "{} bytes are needed for {}, but the memory limit is {} bytes and {} are in use", bytes,
           purpose, ledger.limit, used);
    }
  } while (!ledger.used.compare_exchange_weak(used, used + bytes));
  size_t peak = ledger.peak;
  while (peak < used + bytes && !ledger.peak.compare_exchange_weak(peak, used + bytes)) {
  }
}

}  // namespace

void set_memory_functions(MemoryFunctions functions) {
  // Never freed, since another thread may be reading an earlier pair.
  static auto* const all = new std::forward_list<MemoryFunctions>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  own_functions = functions.acquire != nullptr ? &all->emplace_front(functions) : nullptr;
}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  if (this == &other) return *this;
  release();
  release_ = std::exchange(other.release_, nullptr);
  data_ = std::exchange(other.data_, nullptr);
  size_ = std::exchange(other.size_, 0);
  ledger_ = std::move(other.ledger_);
  return *this;
}

Buffer::~Buffer() { release(); }

void Buffer::release() {
  const bool is_result = !ledger_;
  hand_over();
  if (data_ == nullptr) return;
  if (release_ != nullptr) return release_(data_);
  is_result ? keep_spare(data_, size_) : os::release(data_, size_);
}

void Buffer::hand_over() {
  if (ledger_) ledger_->used -= size_;
  ledger_.reset();
}

Allocator::Allocator(size_t limit) : ledger_(std::make_shared<Ledger>()) { ledger_->limit = limit; }

Buffer Allocator::reserve(size_t bytes, std::string_view purpose) const {
  charge(*ledger_, bytes, purpose);
  Buffer buffer;
  buffer.size_ = bytes;
  buffer.ledger_ = ledger_;
  return buffer;
}

Buffer Allocator::allocate(size_t bytes, std::string_view purpose) const {
  Buffer buffer = reserve(bytes, purpose);
  if (const MemoryFunctions* own = own_functions.load(std::memory_order_acquire)) {
    buffer.data_ = own->acquire(kAlignment, round_up(std::max<size_t>(bytes, 1), kAlignment));
    if (buffer.data_ != nullptr) buffer.release_ = own->release;
  } else {
    buffer.data_ = take_spare(bytes);
    if (buffer.data_ == nullptr) buffer.data_ = os::acquire(bytes, kAlignment);
  }
  if (buffer.data_ == nullptr) {
    fail(Fault::kLimit, "the system has no {} bytes free for {}", bytes, purpose);
  }
  return buffer;
}

size_t Allocator::limit() const { return ledger_->limit; }
size_t Allocator::used() const { return ledger_->used; }
size_t Allocator::peak() const { return ledger_->peak; }

}  // namespace sprat
