// Finding where a value's elements really are, beneath the nodes that only rearrange them.
#pragma once

#include "ops/selection.h"

namespace sprat::passes {

struct Placed {
  Value* base;
  ops::Selection selection;
};

// `value` as its own base.
Placed dense(Value* value);

// Looks through Views, Transposes, Slices, Splits, Expands and Gathers of one index,
// as far as strides can describe.
Placed locate(Value* value);

}  // namespace sprat::passes
