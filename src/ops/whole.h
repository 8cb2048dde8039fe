// Work on whole tensors, for the operators that run outside the arena.
#pragma once

#include "graph/call.h"
#include "graph/graph.h"

namespace sprat::ops {

inline constexpr std::string_view kResults = "the results";

template <class T>
Tensor scalar_tensor(T element, const Allocator& allocator) {
  return Tensor::of<T>({element}, {}, allocator);
}

Tensor string_tensor(const std::vector<std::string>& strings, const Allocator& allocator);

// The tensor that a number, a string, a list or a tensor attribute stands for.
Tensor to_tensor(const Attribute& attribute, const Allocator& allocator);

// Moving a string moves only a reference. This gives a string tensor characters of its own.
Tensor owning(const Tensor& tensor, const Allocator& allocator);

// Strings are empty.
Tensor zeros(DType dtype, Shape shape, const Allocator& allocator);

// The only element of an integer or boolean tensor. `role` names it in errors.
int64_t only_integer(const Tensor& tensor, std::string_view role);

// A model error unless the tensor has this type.
void expect_dtype(const Tensor& tensor, DType dtype);

// A copy of indices [begin, begin + count) of an axis.
Tensor slice(const Tensor& tensor, size_t axis, int64_t begin, int64_t count, const Call& call);

// A copy of one index of an axis, without that axis.
Tensor pick(const Tensor& tensor, size_t axis, int64_t index, const Call& call);

// One or more tensors, end to end along an axis, which may count from the back.
Tensor concatenate(std::span<const Tensor> parts, int64_t axis, const Call& call);

// The same along a new axis.
Tensor stack(std::vector<Tensor> parts, int64_t axis, const Call& call);

// One result. This moves it, where a list in braces would copy it.
inline std::vector<Datum> only(Datum value) {
  std::vector<Datum> results;
  results.push_back(std::move(value));
  return results;
}

// A node that needs nothing worked out at load but what `Compute` reads from its call.
template <std::vector<Datum> (*Compute)(const Call&)>
Computation always(const Node& /*node*/) {
  return {Compute};
}

}  // namespace sprat::ops
