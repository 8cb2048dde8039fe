// How work is cut into tasks. Nothing here may change a result, only who computes which part.
#pragma once

#include "core/allocator.h"
#include "core/os.h"
#include "core/team.h"
#include "kernels/kernels.h"

namespace sprat::cpu {

using kernels::Range;

// Handing work to another thread takes about a microsecond, in which a core streams this many
// floats through a cheap function, or does this many multiply-adds.
inline constexpr int64_t kLeastFloats = 4096;
inline constexpr int64_t kLeastMultiplies = 65536;

// Rows shorter than this go faster without vectors.
inline constexpr int64_t kShortestRow = 16;

inline constexpr int64_t kLineFloats = kAlignment / sizeof(float);

// How many items of `floats` each are worth a task.
inline int64_t grain_for(int64_t floats) {
  return divide_up(kLeastFloats, std::max<int64_t>(floats, 1));
}

// Floats that one operand may keep in the second-level cache while others stream past.
inline int64_t cache_floats() {
  return static_cast<int64_t>(os::cache_sizes().level2 / 2 / sizeof(float));
}

// How many tasks `multiplies` should be cut into.
int64_t task_count(double multiplies, int threads);

// [0, count) in nearly equal parts, each of whole units but the last.
class Partition {
 public:
  Partition(int64_t count, int64_t unit, int64_t parts);

  int64_t parts() const { return parts_; }
  int64_t longest() const { return divide_up(units_, parts_) * unit_; }
  Range operator[](int64_t part) const { return {start(part), std::min(count_, start(part + 1))}; }

 private:
  int64_t start(int64_t part) const {
    return (units_ / parts_ * part + units_ % parts_ * part / parts_) * unit_;
  }

  int64_t count_;
  int64_t unit_;
  int64_t units_;
  int64_t parts_;
};

// A part of a step's scratch space for each thread.
class ThreadScratch {
 public:
  explicit ThreadScratch(int64_t floats) : floats_(round_up(floats, kLineFloats)) {}

  size_t bytes(int threads) const { return checked_mul<size_t>(floats_, threads * sizeof(float)); }

  float* of(std::byte* scratch, int thread) const {
    return reinterpret_cast<float*>(scratch) + thread * floats_;
  }

 private:
  int64_t floats_;
};

// Team::for_each with denormals flushed, which can slow a product a hundredfold on some CPUs.
template <class Body>
void for_each_product(Team& team, int64_t tasks, const Body& body) {
  team.for_each(tasks, [&](int64_t task, int thread) {
    const os::FloatMode mode(os::FloatMode::Denormals::kFlush);
    body(task, thread);
  });
}

}  // namespace sprat::cpu
