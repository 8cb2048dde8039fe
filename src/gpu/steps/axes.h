#pragma once

#include <vector>

#include "core/shape.h"

namespace sprat::gpu {

// A loop for any number of operands, with axes dropped and merged as in core/strided.h.
struct Axes {
  Axes(const Shape& shape, const std::vector<Shape>& operand_strides)
      : strides(operand_strides.size()) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      bool continues = !sizes.empty();
      for (size_t k = 0; continues && k < strides.size(); ++k) {
        continues = strides[k].back() == operand_strides[k][axis] * shape[axis];
      }
      if (!continues) append();
      sizes.back() *= shape[axis];
      for (size_t k = 0; k < strides.size(); ++k) strides[k].back() = operand_strides[k][axis];
    }
    if (sizes.empty()) append();
  }

  int64_t rank() const { return std::ssize(sizes); }

  Shape sizes;  // Never empty.
  std::vector<Shape> strides;

 private:
  void append() {
    sizes.push_back(1);
    for (Shape& operand : strides) operand.push_back(0);
  }
};

}  // namespace sprat::gpu
