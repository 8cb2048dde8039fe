#include "core/os.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <vector>

#include "core/checked.h"
#include "core/error.h"

namespace sprat::os {
namespace {

namespace fs = std::filesystem;

// Empty if there is none. Every load reads several, and a stream takes longer to start than this.
std::string small_file(const std::string& path) {
  std::string text;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return text;
  std::array<char, 1024> buffer;
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), size);
  }
  close(descriptor);
  return text;
}

std::string take_until(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return std::string(part);
}

// The folders of this process's cgroup and of its ancestors, any of which can set a limit.
// Version 2 has one tree, listed with no controller; version 1 has a tree for each controller,
// with a link under its name where several share one.
std::vector<std::string> cgroup_folders(const std::string& controller) {
  std::vector<std::string> folders;
  const std::string list = small_file("/proc/self/cgroup");
  for (std::string_view rest = list; !rest.empty();) {
    take_until(rest, ':');
    const std::string names = take_until(rest, ':');
    const std::string group = take_until(rest, '\n');
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    // A group starts with a slash, so its first part is empty.
    std::string folder = "/sys/fs/cgroup/" + (names.empty() ? "" : controller);
    for (std::string_view parts = group; !parts.empty();) {
      folders.push_back(folder += take_until(parts, '/') + '/');
    }
  }
  return folders;
}

// The positive numbers at the start of a file. "max" and -1, which mean no limit, give none.
std::vector<int64_t> numbers_in(const std::string& path) {
  std::vector<int64_t> numbers;
  std::string text = small_file(path);
  for (char* next = text.data();;) {
    const int64_t number = std::strtoll(next, &next, 10);
    if (number <= 0) return numbers;
    numbers.push_back(number);
  }
}

constexpr size_t kHugePage = size_t{2} << 20;

// Below this size the C library recycles memory without asking the kernel for fresh pages.
constexpr size_t kMapThreshold = kHugePage;

// A mapping that starts on a huge page's boundary, so that the kernel can back it with them.
void* map_aligned(size_t bytes) {
  const size_t length = round_up(bytes, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  size_t space = checked_add(length, kHugePage);
  void* const start =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  void* aligned = start;
  std::align(kHugePage, length, aligned, space);
  const size_t skipped = length + kHugePage - space;
  if (skipped > 0) munmap(start, skipped);
  munmap(static_cast<std::byte*>(aligned) + length, space - length);
  madvise(aligned, length, MADV_HUGEPAGE);
  return aligned;
}

#if defined(__x86_64__)
constexpr uint64_t kIeeeMode = 0x1F80;   // MXCSR: every exception masked
constexpr uint64_t kFlushBits = 0x8040;  // flush to zero, denormals are zero
uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kIeeeMode = 0;
constexpr uint64_t kFlushBits = uint64_t{1} << 24;  // FPCR.FZ
uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Sprat runs on x86-64 and aarch64"
#endif

[[noreturn]] void cannot_read(const fs::path& path, const std::string& cause) {
  fail(Fault::kModel, "cannot read \"{}\": {}", path.string(), cause);
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

int usable_cpus() {
  cpu_set_t set;
  int64_t cpus = sched_getaffinity(0, sizeof(set), &set) == 0
                     ? CPU_COUNT(&set)
                     : static_cast<int64_t>(std::thread::hardware_concurrency());
  for (const std::string& folder : cgroup_folders("cpu")) {
    std::vector<int64_t> quota;
    for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      for (const int64_t number : numbers_in(folder + name)) quota.push_back(number);
    }
    if (quota.size() == 2) cpus = std::min(cpus, divide_up(quota[0], quota[1]));
  }
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

size_t usable_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      for (const int64_t limit : numbers_in(folder + name)) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

CacheSizes cache_sizes() {
  // The C library does not know the sizes on every CPU; the defaults are those of a small core.
  const auto size_or = [](int name, size_t otherwise) {
    const int64_t size = sysconf(name);
    return size > 0 ? static_cast<size_t>(size) : otherwise;
  };
  static const CacheSizes sizes{size_or(_SC_LEVEL1_DCACHE_SIZE, size_t{32} << 10),
                                size_or(_SC_LEVEL2_CACHE_SIZE, size_t{256} << 10)};
  return sizes;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

void set_environment(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

fs::path make_temporary_folder() {
  std::string name = fs::absolute(environment("TMPDIR").value_or("/tmp") + "/sprat-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    fail(Fault::kModel, "cannot make the temporary folder \"{}\": {}", name, last_error());
  }
  return name;
}

void* acquire(size_t bytes, size_t alignment) {
  if (bytes >= kMapThreshold) return map_aligned(bytes);
  return std::aligned_alloc(alignment, round_up(std::max<size_t>(bytes, 1), alignment));
}

void release(void* memory, size_t bytes) {
  if (memory != nullptr && bytes >= kMapThreshold) {
    munmap(memory, bytes);
  } else {
    std::free(memory);
  }
}

void* map_pages(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

void unmap_pages(void* memory, size_t bytes) { munmap(memory, bytes); }

void prepare_pages(void* memory, size_t bytes) {
  constexpr int kPopulateWrite = 23;  // Linux before 5.14 refuses it, which does no harm.
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (bytes < 4 * page) return;
  std::align(page, page, memory, bytes);
  madvise(memory, bytes, kPopulateWrite);
}

void discard_pages(void* memory, size_t bytes) {
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  madvise(memory, bytes - bytes % kHugePage, MADV_DONTNEED);
}

void wait(const std::atomic<uint32_t>& word, uint32_t expected) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void wake(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

bool start_thread(void (*body)(void*), void* argument) {
  // A thread inherits its creator's mask. The host's signals must reach the host's own threads.
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  bool started = true;
  try {
    std::thread thread(body, argument);
    pthread_setname_np(thread.native_handle(), "sprat");
    thread.detach();
  } catch (const std::exception&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return started;
}

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

int process_id() { return getpid(); }

namespace {

// The packages of `make dist` bring copies of other projects' libraries. Their files and symbols
// have this prefix, so that neither they nor a host program's own copies stand in for the other.
std::string private_name(std::string_view name) { return fmt::format("sprat_private_{}", name); }

fs::path private_copy_or(const fs::path& name) {
  if (name.has_parent_path()) return name;
  fs::path copy = own_file().replace_filename("sprat") / private_name(name.native());
  std::error_code absent;
  return copy.is_absolute() && fs::exists(copy, absent) ? copy : name;
}

}  // namespace

void* open_library(const fs::path& name, std::string& cause, Linking linking) {
  int flags = linking == Linking::kLazy || linking == Linking::kIfOpen ? RTLD_LAZY : RTLD_NOW;
  if (linking == Linking::kShared) flags |= RTLD_GLOBAL;
  if (linking == Linking::kIfOpen) flags |= RTLD_NOLOAD;
  void* library = dlopen(private_copy_or(name).c_str(), flags);
  if (library != nullptr) return library;
  const char* words = dlerror();
  cause = words != nullptr ? words : "it is not open";
  return nullptr;
}

void close_library(void* library) { dlclose(library); }

void* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  return symbol != nullptr ? symbol : dlsym(library, private_name(name).c_str());
}

namespace {

// The loader's name for the file may be relative to the folder that was current when it opened it.
const fs::path& kOwnFile = *new fs::path([] {
  Dl_info place{};
  if (dladdr(reinterpret_cast<void*>(&own_file), &place) == 0) return fs::path();
  std::error_code unknown;
  return fs::absolute(place.dli_fname, unknown);
}());

}  // namespace

fs::path own_file() { return kOwnFile; }

LibraryCopy::LibraryCopy(std::span<const std::byte> bytes)
    : descriptor_(memfd_create("sprat-model", MFD_CLOEXEC)) {
  while (descriptor_ >= 0 && !bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) break;
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  if (descriptor_ >= 0 && bytes.empty()) return;
  const std::string cause = last_error();
  if (descriptor_ >= 0) close(descriptor_);
  fail(Fault::kLimit, "cannot copy the library into memory: {}", cause);
}

// Some libraries refuse to be unloaded. Their names must then stay taken.
LibraryCopy::~LibraryCopy() {
  std::string cause;
  if (void* library = open_library(path(), cause, Linking::kIfOpen)) {
    close_library(library);
  } else {
    close(descriptor_);
  }
}

fs::path LibraryCopy::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

FloatMode::FloatMode(Denormals denormals) : saved_(float_mode()) {
  set_float_mode(denormals == Denormals::kFlush ? kIeeeMode | kFlushBits : kIeeeMode);
}

FloatMode::~FloatMode() { set_float_mode(saved_); }

// O_NONBLOCK, or opening a named pipe would wait for a writer.
MappedFile::MappedFile(const fs::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) cannot_read(path, last_error());
  const auto give_up = [&](const std::string& cause) {
    close(descriptor_);
    cannot_read(path, cause);
  };
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) give_up(last_error());
  if (S_ISDIR(status.st_mode)) give_up("it is a folder");
  if (!S_ISREG(status.st_mode)) give_up("it is not a regular file");
  if (status.st_size == 0) return;
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (start == MAP_FAILED) give_up(last_error());
  bytes_ = {static_cast<const std::byte*>(start), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  close(descriptor_);
}

void MappedFile::read(std::span<const std::byte> part, void* target) const {
  for (size_t done = 0; done < part.size();) {
    const ssize_t count = pread(descriptor_, static_cast<std::byte*>(target) + done,
                                part.size() - done, part.data() + done - bytes_.data());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) cannot_read(path_, count < 0 ? last_error() : "it shrank while being read");
    done += count;
  }
}

bool has_dot_products() {
#if defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace sprat::os
