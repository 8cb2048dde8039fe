// Results that go to the caller's own memory.
#pragma once

#include <span>
#include <vector>

#include "runtime/inputs.h"

namespace sprat {

// An input error that suggests the nearest, if no output has that name.
size_t output_index(const std::vector<Spec>& outputs, std::string_view name);

// Leaves the buffer for each output in `targets`, or null. An input error for one that cannot be
// written, or that overlaps another or an input.
void match_targets(const std::vector<Spec>& outputs, std::span<const Input> buffers,
                   const std::vector<Spec>& inputs, std::span<const TensorView* const> given,
                   std::vector<const TensorView*>& targets);

// Makes each result whose buffer steps can write a view of that buffer.
void aim_at(std::span<const TensorView* const> targets, std::vector<Tensor>& results);

// An input error unless a buffer of this type and shape can take the result.
void check_target(const std::string& name, DType dtype, const Shape& shape, DType result_dtype,
                  const Shape& result_shape);

// Copies the results that are not in their buffers yet, once all are known to fit.
void deliver(const std::vector<Spec>& outputs, std::span<const Tensor> results,
             std::span<const TensorView* const> targets);
void deliver(const std::vector<Spec>& outputs, std::span<const Datum> results,
             std::span<const TensorView* const> targets);

}  // namespace sprat
