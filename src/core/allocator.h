#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace sprat {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

struct Ledger;

// A program's own source of memory, in place of the system's. `acquire` returns null if it has
// none.
struct MemoryFunctions {
  void* (*acquire)(size_t alignment, size_t bytes) = nullptr;
  void (*release)(void* memory) = nullptr;
};

// For every later buffer of the process; earlier ones go back where they came from.
void set_memory_functions(MemoryFunctions functions);

// Aligned, uninitialised memory that counts against its allocator's limit while it lives.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  size_t size() const { return size_; }

  // Stops counting the memory, once it is the user's to keep.
  void hand_over();

 private:
  friend class Allocator;

  void release();

  void* data_ = nullptr;
  size_t size_ = 0;
  void (*release_)(void* memory) = nullptr;  // Null for the system's memory.
  std::shared_ptr<Ledger> ledger_;
};

// The one source of tensor memory. Copies share one count; all calls are thread-safe.
class Allocator {
 public:
  explicit Allocator(size_t limit);

  // Throws a limit error that names `purpose`, such as "the weights", before going past the limit.
  Buffer allocate(size_t bytes, std::string_view purpose) const;

  // The same for memory that is held elsewhere: the buffer only counts, and has no data.
  Buffer reserve(size_t bytes, std::string_view purpose) const;

  size_t limit() const;
  size_t used() const;
  size_t peak() const;

 private:
  std::shared_ptr<Ledger> ledger_;
};

}  // namespace sprat
