// The operators of onnxruntime-extensions, which files name in either of two domains.
#pragma once

#include <array>

#include "graph/operator.h"

namespace sprat::ops {

inline constexpr std::string_view kContribDomain = "ai.onnx.contrib";
inline constexpr std::string_view kExtensionsDomain = "com.microsoft.extensions";

template <size_t N>
constexpr std::array<Operator, 2 * N> in_both_domains(const std::array<Operator, N>& operators) {
  std::array<Operator, 2 * N> both{};
  for (size_t i = 0; i < both.size(); ++i) {
    both[i] = operators[i % N];
    both[i].domain = i < N ? kContribDomain : kExtensionsDomain;
  }
  return both;
}

}  // namespace sprat::ops
