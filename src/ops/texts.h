// Reading operands that hold strings.
#pragma once

#include "ops/whole.h"

namespace sprat::ops {

inline std::span<const Text> texts_of(const Tensor& tensor) {
  expect_dtype(tensor, DType::kString);
  return tensor.elements<Text>();
}

// `role` names the operand in errors.
inline std::string_view only_text(const Tensor& tensor, std::string_view role) {
  if (texts_of(tensor).size() == 1) return tensor.data<Text>()->view();
  fail(Fault::kInput, "{} must be one string, but has shape {}", role, to_string(tensor.shape()));
}

}  // namespace sprat::ops
