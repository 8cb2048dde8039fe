// Every call to the operating system. A port to another one rewrites os.cpp alone.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace sprat::os {

// CPUs that this process may use, given its affinity and its cgroup's quota.
int usable_cpus();

// Bytes that this process may use, given the machine and its cgroup.
size_t usable_memory();

// Bytes of data cache that one core has at each level.
struct CacheSizes {
  size_t level1;
  size_t level2;
};
CacheSizes cache_sizes();

// Whether this is an Arm CPU with SDOT, as most since 2018 are.
bool has_dot_products();

std::optional<std::string> environment(const char* name);
void set_environment(const char* name, const std::string& value);

// A new, empty folder that only this user may enter.
std::filesystem::path make_temporary_folder();

// Null if there is no memory. `release` takes the same size, and accepts null.
void* acquire(size_t bytes, size_t alignment);
void release(void* memory, size_t bytes);

// Whole pages, straight from the system. Throws std::bad_alloc if there is no memory.
void* map_pages(size_t bytes);
void unmap_pages(void* memory, size_t bytes);

// For any memory that is about to be written: one call takes half the time of a fault for each
// page.
void prepare_pages(void* memory, size_t bytes);

// Gives back the huge pages that lie within some scratch space. It stays usable.
void discard_pages(void* memory, size_t bytes);

// Sleeps if `word` still holds `expected`. May return early.
void wait(const std::atomic<uint32_t>& word, uint32_t expected);
void wake(const std::atomic<uint32_t>& word);

// Tells the core that this thread is spinning.
void relax();

// Starts a thread that never ends and takes no signals. False if the system refuses.
bool start_thread(void (*body)(void*), void* argument);

// Has these called round every later fork. Any may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

int process_id();

enum class Linking {
  kLazy,    // Its calls to other libraries are looked up when they are first made.
  kNow,     // At once, so that a missing one is an error and not a crash.
  kShared,  // At once, and libraries that are opened later may call it.
  kIfOpen,  // Only if the process has it open already.
};

// Opens a shared library, for good unless it is closed. Null if it cannot be opened, with the
// loader's words in `cause`.
void* open_library(const std::filesystem::path& name, std::string& cause,
                   Linking linking = Linking::kLazy);
void close_library(void* library);

// Null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

// The shared library or the program that holds Sprat's code.
std::filesystem::path own_file();

// A private copy of a shared library, under a name that no open library has. The loader knows
// libraries by name and maps their files, so the original would go stale or crash if rewritten.
class LibraryCopy {
 public:
  explicit LibraryCopy(std::span<const std::byte> bytes);
  LibraryCopy(const LibraryCopy&) = delete;
  LibraryCopy& operator=(const LibraryCopy&) = delete;
  ~LibraryCopy();

  std::filesystem::path path() const;

 private:
  int descriptor_;
};

// Sets the thread's floating-point mode for a scope: round to nearest, no traps.
class FloatMode {
 public:
  enum class Denormals { kKeep, kFlush };

  explicit FloatMode(Denormals denormals);
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

 private:
  uint64_t saved_;
};

// A regular file's bytes, read only. Failures are model errors that name the file.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  // Copies `part` of bytes() without mapping its pages in, so that a weight is resident once.
  void read(std::span<const std::byte> part, void* target) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::span<const std::byte> bytes_;
};

}  // namespace sprat::os
