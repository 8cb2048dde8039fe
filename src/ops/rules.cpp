#include "ops/rules.h"

#include <algorithm>
#include <numeric>

namespace sprat::ops {
namespace {

// Sizes are compared last, and equality first, so that a size of 1 needs no program of its own.
std::optional<Dim> broadcast_size(const Dim& a, const Dim& b) {
  if (a.is_always(1)) return b;
  if (b.is_always(1) || a == b) return a;
  if (a == 1) return b;
  if (b == 1) return a;
  return std::nullopt;
}

}  // namespace

void refuse_type(const Value& value) {
  fail(Fault::kModel, "tensor \"{}\" is {}, which is not supported here", value.name,
       name_of(value.dtype));
}

void expect_same_type(const Value& value, const Value* other) {
  if (other == nullptr || other->dtype == value.dtype) return;
  fail(Fault::kModel, "tensors \"{}\" and \"{}\" must have one type, but are {} and {}", value.name,
       other->name, name_of(value.dtype), name_of(other->dtype));
}

void expect_one_element(const Value* value) {
  if (value == nullptr || product(value->shape) == 1) return;
  fail(Fault::kInput, "tensor \"{}\" must have one element, but has shape {}", value->name,
       to_string(value->shape));
}

void expect_scalar_for(const Value& value, const Value* scalar) {
  if (scalar == nullptr) return;
  expect_one_element(scalar);
  if (value.dtype == DType::kFloat64 && scalar->dtype == DType::kFloat32) return;
  expect_same_type(value, scalar);
}

void expect_rank_at_least(const Value& value, size_t rank) {
  if (value.rank() >= rank) return;
  fail(Fault::kInput, "tensor \"{}\" must have at least {} {}, but has shape {}", value.name, rank,
       rank == 1 ? "axis" : "axes", to_string(value.shape));
}

int64_t normalise_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(Fault::kModel, "there is no axis {} in a tensor of rank {}", axis, rank);
  }
  return axis < 0 ? axis + count : axis;
}

Ints normalise_axes(Ints axes, size_t rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = normalise_axis(axis, rank);
    if (seen[axis]) fail(Fault::kModel, "axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

int64_t settle_axis(Node& node, int64_t otherwise) {
  const int64_t axis =
      normalise_axis(node.attributes.get<int64_t>("axis", otherwise), node.input(0)->rank());
  node.attributes.set("axis", axis);
  return axis;
}

Ints listed_axes(const Value* operand, size_t rank, size_t count) {
  if (operand != nullptr) return normalise_axes(pin(operand->known_integers()), rank);
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return normalise_axes(std::move(axes), rank);
}

Dims listed_sizes(const Value& operand) {
  Dims sizes = operand.known_integers();
  if (std::any_of(sizes.begin(), sizes.end(), [](const Dim& size) { return size < 0; })) {
    fail(Fault::kInput, "tensor \"{}\" must hold sizes, but holds {}", operand.name,
         to_string(sizes));
  }
  return sizes;
}

bool flag(const Attributes& attributes, std::string_view name, bool otherwise) {
  return attributes.get<int64_t>(name, otherwise ? 1 : 0) != 0;
}

size_t choice_index(const Attributes& attributes, std::string_view name,
                    std::initializer_list<std::string_view> choices) {
  if (!attributes.has(name)) return 0;
  const auto& value = attributes.get<std::string>(name);
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found == choices.end()) fail(Fault::kModel, "{} \"{}\" is not supported", name, value);
  return found - choices.begin();
}

Dims broadcast(std::span<const Dim> a, std::span<const Dim> b) {
  const std::span<const Dim> longer = a.size() >= b.size() ? a : b;
  Dims shape(longer.begin(), longer.end());
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const std::optional<Dim> size = broadcast_size(a[a.size() - back], b[b.size() - back]);
    if (!size) {
      fail(Fault::kInput, "shapes {} and {} cannot be broadcast together", to_string(a),
           to_string(b));
    }
    shape[shape.size() - back] = *size;
  }
  return shape;
}

void expect_broadcasts_to(const Value* value, std::span<const Dim> shape) {
  if (value == nullptr) return;
  const auto fits = [](const Dim& size, const Dim& target) {
    return size.is_always(1) || size == target || size == 1;
  };
  if (value->rank() > shape.size() ||
      !std::equal(value->shape.rbegin(), value->shape.rend(), shape.rbegin(), fits)) {
    fail(Fault::kInput, "tensor \"{}\" of shape {} cannot be broadcast to {}", value->name,
         to_string(value->shape), to_string(shape));
  }
}

}  // namespace sprat::ops
