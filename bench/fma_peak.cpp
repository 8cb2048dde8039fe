// Prints the most float32 GFLOP/s that this CPU sustains on the given number of threads.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fma_peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace peak::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class... Vectors>
HWY_INLINE double iterate(size_t steps, Vectors... sums) {
  const hn::ScalableTag<float> d;
  volatile float unknown = 0.5F;  // Keeps the compiler from folding or dropping the loop.
  const auto factor = hn::Set(d, unknown);
  for (size_t step = 0; step < steps; ++step) ((sums = hn::MulAdd(sums, factor, factor)), ...);
  unknown = (hn::GetLane(sums) + ...);
  return 2.0 * static_cast<double>(steps * sizeof...(sums) * hn::Lanes(d));
}

template <size_t... kIndex>
HWY_INLINE double iterate_chains(size_t steps, std::index_sequence<kIndex...>) {
  return iterate(steps, hn::Set(hn::ScalableTag<float>(), static_cast<float>(kIndex))...);
}

// Returns the operations done. There are enough independent chains to hide the latency of a
// multiply-add on every pipe, and few enough to stay in registers.
double multiply_add(size_t steps) {
  return iterate_chains(steps, std::make_index_sequence < HWY_ARCH_ARM_A64 ? 20 : 12 > ());
}

}  // namespace peak::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peak {

HWY_EXPORT(multiply_add);

double gigaflops(size_t threads) {
  constexpr size_t kSteps =
      20'000'000;  // Tens of milliseconds, so starting a thread is lost in it.
  std::vector<double> operations(threads);
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (double& done : operations) {
      workers.emplace_back([&done] { done = HWY_DYNAMIC_DISPATCH(multiply_add)(kSteps); });
    }
  }
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  return operations[0] * static_cast<double>(threads) / elapsed.count();
}

}  // namespace peak

int main(int argc, char** argv) {
  const int threads = std::max(argc > 1 ? std::atoi(argv[1]) : 1, 1);
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) best = std::max(best, peak::gigaflops(threads));
  std::printf("%.1f\n", best);
}
#endif
