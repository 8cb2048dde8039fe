// The common forms of Operator::result_type.
#pragma once

#include <span>

#include "graph/graph.h"

namespace sprat::ops {

using InputTypes = std::span<const DType>;

template <DType kType>
DType type_is(const Node& /*node*/, size_t /*output*/, InputTypes /*inputs*/) {
  return kType;
}

template <size_t kInput>
DType type_of_input(const Node& /*node*/, size_t /*output*/, InputTypes inputs) {
  return inputs[kInput];
}

// The first output is typed as the first input, and the others are kType.
template <DType kType>
DType later_types_are(const Node& /*node*/, size_t output, InputTypes inputs) {
  return output == 0 ? inputs[0] : kType;
}

// The element type that an attribute names, where 0 names none.
inline DType named_type(const Node& node, std::string_view attribute, DType otherwise) {
  const int64_t number = node.attributes.get<int64_t>(attribute, 0);
  if (number == 0) return otherwise;
  const auto dtype = static_cast<DType>(number);
  if (static_cast<int64_t>(dtype) != number || size_of(dtype) == 0) {
    fail(Fault::kModel, "attribute \"{}\" is {}, which is no known element type", attribute,
         number);
  }
  return dtype;
}

}  // namespace sprat::ops
