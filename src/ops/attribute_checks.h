// What an Operator::check is made of: the functions with which the operator reads its attributes.
#pragma once

#include "graph/attributes.h"
#include "graph/operator.h"

namespace sprat::ops {

template <auto... kRead>
void by_reading(const Attributes& attributes) {
  (kRead(attributes), ...);
}

template <class Settings>
void by_making(const Attributes& attributes) {
  const Settings settings(attributes);
}

constexpr Operator checked(decltype(Operator::check) check, Operator op) {
  op.check = check;
  return op;
}

enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower, kEmpty };

AutoPad auto_pad_of(const Attributes& attributes);

}  // namespace sprat::ops
