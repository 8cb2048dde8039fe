// What the operators on quantised tensors share with their tuned forms.
#pragma once

#include <algorithm>
#include <cmath>

#include "graph/graph.h"

namespace sprat::ops {

using ByteTypes = Types<uint8_t, int8_t>;

struct DynamicScale {
  float scale;
  uint8_t zero_point;
};

// DynamicQuantizeLinear's choice for elements from low <= 0 to high >= 0. NaN gives a NaN scale.
inline DynamicScale dynamic_scale(float low, float high) {
  // ONNX divides by zero here when all elements are; this is ONNX Runtime's answer.
  const float scale = low == high ? 1 : (high - low) / 255;
  const float zero_point = std::nearbyint(-low / scale);
  return {scale, static_cast<uint8_t>(zero_point > 0 ? std::min(zero_point, 255.0F) : 0)};
}

// Whether a scale or a zero point is one for the whole tensor. True if it is absent.
inline bool is_per_tensor(const Value* parameter) {
  return parameter == nullptr || product(parameter->shape) == 1;
}

// The shape with which the left operand's scale or zero point broadcasts in a product: a vector
// has one for each row.
inline Dims per_row(Dims shape) {
  if (shape.size() == 1 && shape[0] != 1) shape.push_back(1);
  return shape;
}

}  // namespace sprat::ops
