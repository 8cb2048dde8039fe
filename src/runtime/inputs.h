// Checking what a caller passes against what the model takes.
#pragma once

#include <span>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"

namespace sprat {

class Team;
namespace forest {
struct Frame;
struct Sparse;
}  // namespace forest

// The caller's elements, of any type and in any layout; or a value made of such tensors.
struct TensorView {
  DType dtype = DType::kUndefined;
  Shape shape;
  Shape byte_strides;  // Empty for row-major order.
  const void* data = nullptr;
  std::string device = {};  // Such as "cuda:0"; empty for the host's memory.

  // The items are as in a Datum.
  ValueKind kind = ValueKind::kTensor;
  std::vector<TensorView> items = {};

  bool is_writable = false;

  // A table has a shape, and one of these.
  std::shared_ptr<const forest::Frame> frame = nullptr;
  std::shared_ptr<const forest::Sparse> sparse = nullptr;
};

struct Input {
  const char* name;  // Null for the model's input at this position.
  const TensorView* tensor;
};

// The inputs that a model lists. Its graph has only those that are needed.
struct Signature {
  std::vector<Spec> specs;
  std::vector<bool> is_needed;
};

// Where a program's inputs are. Reused from run to run.
struct Feed {
  std::vector<const TensorView*> listed;  // One for each in the signature; null if left out.
  std::vector<const void*> data;

  // For a run on a device: the caller's own tensors, and the host copies made of some.
  std::vector<const TensorView*> given;
  std::vector<Tensor> copies;
  bool has_device_tensors = false;

  Team* team = nullptr;  // That of the run in progress, if there is one.
};

// The input of that name, which is looked for at `position` first; or for a null name, that one.
size_t input_index(const std::vector<Spec>& specs, const char* name, size_t position);

// Leaves the needed inputs in `values`, in the model's order, type and layout, or throws an input
// error in the user's names. A value that already views the right memory stays as it is. A tensor
// on a device is left in `feed`, and has no elements here.
void accept(const Signature& signature, std::span<const Input> inputs, const Allocator& allocator,
            Feed& feed, std::vector<Datum>& values);

// Whether `tensor` has the view's address, type and shape.
bool is_view_of(const Tensor& tensor, const TensorView& view);

std::vector<Spec> specs_of(const std::vector<Port>& ports);

// `"a", "b", "c"`, for messages.
std::string names_of(const std::vector<Spec>& specs);

}  // namespace sprat
