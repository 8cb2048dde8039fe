#include "ops/checks.h"

#include <algorithm>

#include "core/limits.h"

namespace sprat::ops {

void expect_rank(const Value* value, size_t rank) {
  if (value == nullptr || value->rank() == rank) return;
  fail(Fault::kInput, "tensor \"{}\" must have {} {}, but has shape {}", value->name, rank,
       rank == 1 ? "axis" : "axes", to_string(value->shape));
}

void expect_shape(const Value* value, const Dims& shape) {
  if (value == nullptr || value->shape == shape) return;
  fail(Fault::kInput, "tensor \"{}\" must have shape {}, but has {}", value->name, to_string(shape),
       to_string(value->shape));
}

void expect_floats(const Node& node, std::initializer_list<size_t> except) {
  expect_type<FloatTypes>(*node.input(0));
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (std::find(except.begin(), except.end(), i) != except.end()) continue;
    expect_same_type(*node.input(0), node.input(i));
  }
}

int64_t count_attribute(const Attributes& attributes, std::string_view name,
                        std::optional<int64_t> otherwise) {
  const int64_t count =
      otherwise ? attributes.get<int64_t>(name, *otherwise) : attributes.get<int64_t>(name);
  if (count < 1 || count > limits::kWindow) {
    fail(Fault::kModel, "{} is {}, but must be from 1 to {}", name, count, limits::kWindow);
  }
  return count;
}

Ints window_list(const Attributes& attributes, std::string_view name, size_t length,
                 int64_t least) {
  Ints list = attributes.get<Ints>(name, {});
  if (list.empty()) list.assign(length, least);
  if (list.size() != length) {
    fail(Fault::kModel, "{} is {}, but the input needs {} entries", name, to_string(list), length);
  }
  for (const int64_t entry : list) {
    if (entry < least) {
      fail(Fault::kModel, "{} is {}, but no entry may be below {}", name, to_string(list), least);
    }
    if (entry > limits::kWindow) {
      fail(Fault::kLimit, "{} is {}, but the limit is {}", name, to_string(list), limits::kWindow);
    }
  }
  return list;
}

Dim part_size(const Value& value, size_t axis, const Dim& parts) {
  if (parts > 0) {
    const Dim size = floor_div(value.shape[axis], parts);
    if (size * parts == value.shape[axis]) return size;
  }
  fail(Fault::kInput, "axis {} of tensor \"{}\", of shape {}, cannot be cut into {} equal parts",
       axis, value.name, to_string(value.shape), parts.example());
}

Dim known_count(const Value& operand, int64_t least) {
  expect_one_element(&operand);
  const Dim count = operand.known_integers().front();
  if (count < least) {
    fail(Fault::kInput, "tensor \"{}\" holds {}, but the least that it may hold is {}",
         operand.name, count.example(), least);
  }
  return count;
}

}  // namespace sprat::ops
