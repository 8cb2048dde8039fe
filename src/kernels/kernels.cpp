// Collects each target's kernels, and picks among the targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kernels.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cctype>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "core/os.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

const Kernels* table() {
  static const Kernels kernels{.panel = kPanel,
                               .pack = pack,
                               .multiply = multiply,
                               .multiply_sparse = multiply_sparse,
                               .balance_weights = balance_weights,
                               .balance_rows = balance_rows,
                               .gather_patches = gather_patches,
                               .depthwise = depthwise,
                               .winograd_weights = winograd_weights,
                               .winograd_input = winograd_input,
                               .winograd_output = winograd_output,
                               .pool = pool,
                               .sum_rows = sum_rows,
                               .softmax = softmax,
                               .layer_norm = layer_norm,
                               .activate = activate,
                               .combine = combine,
                               .transpose = transpose,
                               .copy_rows = copy_rows,
                               .attend = attend};
  return &kernels;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {
namespace {

struct Target {
  const char* name;
  int64_t bit;  // Zero for the one that runs anywhere.
  const Kernels* (*table)();
};

// Highway's own dispatch keeps its choice in a global that the host can change, whereas packed
// weights must meet the same kernels for the whole of their life.
const std::array<Target, 5> kTargets{{
    {"avx512", HWY_AVX3, HWY_CHOOSE_AVX3(table)},
    {"avx2", HWY_AVX2, HWY_CHOOSE_AVX2(table)},
    {"sse4", HWY_SSE4, HWY_CHOOSE_SSE4(table)},
    {"neon", HWY_NEON, HWY_CHOOSE_NEON(table)},
    {"scalar", 0, HWY_CHOOSE_FALLBACK(table)},
}};

// From Zen 3 on, AMD's cores start two vector additions in the same cycle as two multiply-adds.
bool has_separate_adders() {
#if defined(__x86_64__)
  constexpr unsigned kZen3Family = 0x19;
  std::array<unsigned, 4> words{};
  __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
  return __builtin_cpu_is("amd") && (words[0] >> 8 & 0xF) + (words[0] >> 20 & 0xFF) >= kZen3Family;
#else
  return false;
#endif
}

std::vector<Kernels> supported_from(const Target* first) {
  std::vector<Kernels> sets;
  for (const Target& target : std::span(first, kTargets.end())) {
    if (target.table == nullptr || (hwy::SupportedTargets() & target.bit) != target.bit) continue;
    Kernels& set = sets.emplace_back(*target.table());
    set.name = target.name;
    // Wider panels would overflow the first-level cache, and have not been measured.
    set.gains_from_pairs = target.bit == HWY_AVX2 && has_separate_adders();
  }
  return sets;
}

const Target* fastest_allowed() {
  std::string cap = os::environment("SPRAT_CPU").value_or("");
  if (cap.empty()) return kTargets.begin();
  for (char& letter : cap) letter = static_cast<char>(std::tolower(letter & 0xFF));
  const Target* found = std::find_if(kTargets.begin(), kTargets.end(),
                                     [&](const Target& target) { return cap == target.name; });
  if (found == kTargets.end()) {
    fail(Fault::kUsage, "SPRAT_CPU is \"{}\", but must be avx512, avx2, sse4, neon or scalar", cap);
  }
  return found;
}

}  // namespace

std::vector<Kernels> supported() { return supported_from(kTargets.begin()); }

const Kernels& best() {
  static const Kernels kernels = supported_from(fastest_allowed()).front();
  return kernels;
}

}  // namespace sprat::kernels
#endif
