#include "cpu/work.h"

namespace sprat::cpu {

int64_t task_count(double multiplies, int threads) {
  // Several tasks a thread let one that is held up be helped by the others.
  constexpr int64_t kTasksPerThread = 8;
  // A stop is noticed only between tasks, so none may take more than milliseconds.
  constexpr double kMostMultiplies = 1 << 27;
  const double worthwhile = multiplies / kLeastMultiplies;
  if (worthwhile < threads) return std::max<int64_t>(1, static_cast<int64_t>(worthwhile));
  const double to_balance =
      threads > 1 ? std::min<double>(worthwhile / threads, kTasksPerThread) : 1;
  const double to_stop = std::min(multiplies / kMostMultiplies / threads, 1e12);
  return static_cast<int64_t>(std::max(to_balance, to_stop)) * threads;
}

Partition::Partition(int64_t count, int64_t unit, int64_t parts)
    : count_(count),
      unit_(unit),
      units_(divide_up(count, unit)),
      parts_(std::max<int64_t>(1, std::min(parts, units_))) {}

}  // namespace sprat::cpu
