// The weights of ONNX Runtime's MatMulNBits and MatMulBnb4: a few bits each, stored column by
// column, with a scale for each block of them.
#pragma once

#include "core/checked.h"
#include "graph/graph.h"

namespace sprat::ops {

struct CodedWeights {
  int64_t depth;
  int64_t columns;
  int64_t bits;
  int64_t block;

  // MatMulBnb4's 16 numbers. Its blocks run on from one column into the next, and a byte's high
  // bits come first. Null for MatMulNBits, where a code stands for itself less a zero point.
  const float* table;

  // From a node's attributes, which it checks.
  static CodedWeights of(const Attributes& attributes);

  int64_t blocks_per_column() const { return divide_up(depth, block); }

  // Where a weight is among all the codes. Divided by `block`, where its scale is.
  int64_t index(int64_t row, int64_t column) const {
    return column * (table != nullptr ? depth : blocks_per_column() * block) + row;
  }

  int code(const uint8_t* codes, int64_t index) const {
    const int64_t bit = (table != nullptr ? index ^ 1 : index) * bits;
    return codes[bit / 8] >> bit % 8 & ((1 << bits) - 1);
  }

  // Zero points are float32, or packed as codes are, or null.
  float zero_point(const void* zero_points, DType dtype, int64_t column, int64_t block_index) const;
};

}  // namespace sprat::ops
