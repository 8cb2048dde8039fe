// Elementary functions and casts.
#include "kernels/functions.h"

#include "cpu/binders.h"
#include "cpu/work.h"

namespace sprat::cpu {
namespace {

// Calls kernel(x, count, y) on ranges of the elements.
template <class From, class To, class Kernel>
Step by_ranges(const Site& site, Kernel kernel) {
  return {[kernel, count = element_count(site.output_shape())](const Frame& frame) {
    frame.team.for_ranges(count, kLeastFloats, [&](int64_t begin, int64_t end) {
      kernel(frame.input<From>(0) + begin, end - begin, frame.output<To>() + begin);
    });
  }};
}

}  // namespace

std::optional<Step> bind_function(const Site& site, const Kernels& kernels) {
  // In the order of kernels::Function.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Exp", "Log", "Erf", "Sin", "Cos", "Atan", "Asin", "Acos", "Softsign", "Softplus", "Mish",
       "Sqrt", "Reciprocal", "Abs", "Neg", "Floor", "Ceil", "Round", "Sign"});
  const auto* found = std::find(kNames.begin(), kNames.end(), site.node().op->name);
  if (found == kNames.end() || !site.node().is(*found)) return std::nullopt;
  return by_ranges<float, float>(
      site, std::bind_front(function_kernels(kernels).apply,
                            static_cast<kernels::Function>(found - kNames.begin())));
}

std::optional<Step> bind_elu(const Site& site, const Kernels& kernels) {
  const auto number = [&](const char* name) { return site.attributes().get<float>(name); };
  const kernels::Elu elu{number("alpha"), number("gamma"), number("width")};
  if (!(elu.width > 0)) return std::nullopt;
  return by_ranges<float, float>(site, std::bind_front(function_kernels(kernels).elu, elu));
}

std::optional<Step> bind_cast(const Site& site, const Kernels& kernels) {
  const kernels::FunctionKernels& functions = function_kernels(kernels);
  const auto casts = [&](DType from, DType to) {
    return site.input_dtype(0) == from && site.output_dtype() == to;
  };
  if (casts(DType::kFloat32, DType::kInt32))
    return by_ranges<float, int32_t>(site, functions.to_int32);
  if (functions.to_halves == nullptr) return std::nullopt;
  if (casts(DType::kFloat32, DType::kFloat16))
    return by_ranges<float, uint16_t>(site, functions.to_halves);
  if (casts(DType::kFloat16, DType::kFloat32))
    return by_ranges<uint16_t, float>(site, functions.from_halves);
  return std::nullopt;
}

}  // namespace sprat::cpu
