#include "core/spare_memory.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/os.h"

namespace sprat {
namespace {

// The C library recycles smaller blocks by itself.
constexpr size_t kLeastBytes = size_t{2} << 20;
constexpr size_t kMostBytes = size_t{64} << 20;  // In all.

struct Block {
  void* memory;
  size_t bytes;
};

// Nobody waits for the lock, so a forked child that finds it taken only goes without.
struct Spares {
  void* remove(Block* block) {
    void* memory = block->memory;
    bytes -= block->bytes;
    std::copy(block + 1, blocks.begin() + count--, block);
    return memory;
  }

  void free_oldest() {
    const size_t size = blocks[0].bytes;
    os::release(remove(blocks.data()), size);
  }

  std::mutex mutex;
  std::array<Block, kMostBytes / kLeastBytes> blocks = {};
  size_t count = 0;
  size_t bytes = 0;
};

constinit Spares spares;

}  // namespace

// Each miss frees a block, so that sizes which never come back do not pile up.
void* take_spare(size_t bytes) {
  if (bytes < kLeastBytes) return nullptr;
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  if (!lock || spares.count == 0) return nullptr;
  Block* const end = spares.blocks.data() + spares.count;
  Block* found = std::find_if(spares.blocks.data(), end,
                              [&](const Block& block) { return block.bytes == bytes; });
  if (found != end) return spares.remove(found);
  spares.free_oldest();
  return nullptr;
}

void keep_spare(void* memory, size_t bytes) {
  if (memory == nullptr || bytes < kLeastBytes || bytes > kMostBytes)
    return os::release(memory, bytes);
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  if (!lock) return os::release(memory, bytes);
  while (spares.bytes + bytes > kMostBytes) spares.free_oldest();
  spares.blocks[spares.count++] = {memory, bytes};
  spares.bytes += bytes;
}

}  // namespace sprat
