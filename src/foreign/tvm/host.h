// What TVM's compiled kernels ask of their host: threads and working memory. Sprat answers from
// its own pool and allocator, so `threads`, `memory_limit` and `fork` mean what they do elsewhere.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "foreign/library.h"
#include "graph/call.h"

namespace sprat::foreign::tvm {

// Memory on the boundary that every release's kernels may assume.
class Storage {
 public:
  static constexpr size_t kBoundary = 128;

  Storage(size_t bytes, const Allocator& allocator, std::string_view purpose);

  std::byte* data() const { return data_; }
  size_t size() const { return buffer_.size() - kSlack; }

 private:
  static constexpr size_t kSlack = kBoundary - kAlignment;

  Buffer buffer_;
  std::byte* data_;
};

// One thread's working memory, kept from run to run.
class alignas(kAlignment) Scratch {
 public:
  void* take(size_t bytes, const Allocator& allocator);
  bool give_back(const void* data);

 private:
  std::vector<Storage> free_;
  std::vector<Storage> taken_;
};

// Serves the kernels that this thread calls while it lives.
class Host {
 public:
  // Points the library's calls for threads and memory at whichever host is serving.
  static void attach(const Library& library);

  // For the graph executor's kernels, which also report errors and look functions up this way.
  static void attach_in_place_of_runtime(const Library& library);

  Host(const Call& call, std::vector<Scratch>& scratch);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  // After a kernel has failed: throws the cause, if it lay in a call to the host.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  friend struct Callbacks;

  const Call& call_;
  std::vector<Scratch>& scratch_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace sprat::foreign::tvm
