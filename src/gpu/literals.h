// Numbers as kernel code, exact to the bit.
#pragma once

#include <bit>
#include <string>

#include "gpu/launch.h"
#include "ops/numbers.h"

namespace sprat::gpu {

template <class T>
std::string literal(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return fmt::format("AS_FLOAT({:#x}u)", std::bit_cast<uint32_t>(static_cast<float>(number)));
  } else {
    return fmt::format("(({}){:#x}UL)", stored_type(kDTypeOf<T>), static_cast<uint64_t>(number));
  }
}

// Infinities for the floating types.
inline std::string lowest_literal(DType dtype) {
  if (dtype == DType::kFloat16) dtype = DType::kFloat32;
  return ComputeTypes::dispatch(dtype, []<class T>(T) { return literal(ops::kLowest<T>); });
}

inline std::string highest_literal(DType dtype) {
  if (dtype == DType::kFloat16) dtype = DType::kFloat32;
  return ComputeTypes::dispatch(dtype, []<class T>(T) { return literal(ops::kHighest<T>); });
}

}  // namespace sprat::gpu
