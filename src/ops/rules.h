// What shape rules have in common.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string_view>

#include "graph/step.h"

namespace sprat::ops {

[[noreturn]] void refuse_type(const Value& value);

template <class Allowed>
void expect_type(const Value& value) {
  if (!Allowed::contains(value.dtype)) refuse_type(value);
}

// These accept an absent operand.
void expect_same_type(const Value& value, const Value* other);
void expect_one_element(const Value* value);

// For one element that goes with `value`, such as a bound. Older opsets give these in float32 even
// beside float64, so steps read them with scalar_as.
void expect_scalar_for(const Value& value, const Value* scalar);

void expect_rank_at_least(const Value& value, size_t rank);

// The axis counted from the front. A model error unless it is in [-rank, rank).
int64_t normalise_axis(int64_t axis, size_t rank);

// The same for a list, which may not name an axis twice.
Ints normalise_axes(Ints axes, size_t rank);

// Normalises the attribute "axis" in place for the first input, and returns it.
int64_t settle_axis(Node& node, int64_t otherwise);

// The axes that an operand lists, normalised; or, if it is absent, the first `count`.
Ints listed_axes(const Value* operand, size_t rank, size_t count);

// The sizes that an operand lists, none of which may be negative.
Dims listed_sizes(const Value& operand);

bool flag(const Attributes& attributes, std::string_view name, bool otherwise = false);

// The place of a string attribute's value among `choices`, of which the first is the default.
size_t choice_index(const Attributes& attributes, std::string_view name,
                    std::initializer_list<std::string_view> choices);

// The same for an enumeration in the order of `choices`.
template <class Enum>
Enum choice(const Attributes& attributes, std::string_view name,
            std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(choice_index(attributes, name, choices));
}

// NumPy's broadcasting; an input error if the shapes do not fit.
Dims broadcast(std::span<const Dim> a, std::span<const Dim> b);

// An input error unless `value` broadcasts to `shape` without widening it. Accepts null.
void expect_broadcasts_to(const Value* value, std::span<const Dim> shape);

// The element at `scalar`, which has passed expect_scalar_for; or `absent` for null.
template <class T>
T scalar_as(const void* scalar, DType dtype, T absent) {
  if (scalar == nullptr) return absent;
  if constexpr (std::is_same_v<T, double>) {
    if (dtype == DType::kFloat32) return *static_cast<const float*>(scalar);
  }
  return *static_cast<const T*>(scalar);
}

// The type of an input that may be absent.
inline DType dtype_if_present(const Site& site, size_t input) {
  return site.has_input(input) ? site.input_dtype(input) : DType::kUndefined;
}

// The rule of an operator whose output is typed and shaped as its first input.
template <class Allowed>
void same_as_input(Node& node) {
  const Value& x = *node.input(0);
  expect_type<Allowed>(x);
  node.output()->set_type(x.dtype, x.shape);
}

}  // namespace sprat::ops
