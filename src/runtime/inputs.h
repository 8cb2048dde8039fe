// Checking what a caller passes against what the model takes.
#pragma once

#include <span>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"

namespace sprat {

// The caller's elements, of any type and in any layout.
struct TensorView {
  DType dtype = DType::kUndefined;
  Shape shape;
  Shape byte_strides;  // Empty for row-major order.
  const void* data = nullptr;
  std::string device = {};  // Such as "cuda:0"; empty for the host's memory.
};

struct Input {
  const char* name;  // Null for the model's input at this position.
  const TensorView* tensor;
};

// A run's inputs, in the model's order, type and layout.
struct Feed {
  std::vector<Shape> shapes;
  std::vector<const void*> data;
  std::vector<Tensor> copies;  // Of those that had to be converted.
  std::vector<const TensorView*> given;
  bool has_device_tensors = false;  // Their `data` is null, and is left to the device's run.
};

// Fills `feed`, reusing its memory, or throws an input error in the user's names.
void accept(const Graph& graph, std::span<const Input> inputs, Feed& feed);

// `"a", "b", "c"`, for messages.
std::string names_of(const std::vector<Port>& ports);

}  // namespace sprat
