#include "cpu/work.h"

namespace sprat::cpu {

int64_t task_count(double multiplies, int threads) {
  // Several tasks a thread let one that is held up be helped by the others.
  constexpr int64_t kTasksPerThread = 8;
  const double worthwhile = multiplies / kLeastMultiplies / threads;
  if (threads == 1 || worthwhile < 1)
    return std::max<int64_t>(1, std::min<double>(worthwhile, 1) * threads);
  return static_cast<int64_t>(std::min<double>(worthwhile, kTasksPerThread)) * threads;
}

Partition::Partition(int64_t count, int64_t unit, int64_t parts)
    : count_(count),
      unit_(unit),
      units_(divide_up(count, unit)),
      parts_(std::max<int64_t>(1, std::min(parts, units_))) {}

}  // namespace sprat::cpu
