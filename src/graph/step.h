// How a node becomes something to run. Binding sees concrete shapes and makes every choice; the
// step that it returns sees only pointers.
#pragma once

#include <bitset>
#include <functional>
#include <string_view>

#include "core/team.h"
#include "graph/graph.h"

namespace sprat {

// A node at one set of input sizes. Valid only while the node is being bound.
class Site {
 public:
  Site(const Node& node, const DimValues& values, Allocator allocator, int threads)
      : node_(node), values_(values), allocator_(std::move(allocator)), threads_(threads) {}

  // For the operator, the attributes and the constants. Its Dims belong to other input sizes.
  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }

  bool has_input(size_t index) const { return node_.input(index) != nullptr; }
  DType input_dtype(size_t index) const { return node_.inputs[index]->dtype; }
  Shape input_shape(size_t index) const { return values_(node_.inputs[index]->shape); }

  bool has_output(size_t index) const { return node_.output(index) != nullptr; }
  DType output_dtype(size_t index = 0) const { return node_.outputs[index]->dtype; }
  Shape output_shape(size_t index = 0) const { return values_(node_.outputs[index]->shape); }

  // The numbers of an attribute that holds Dims.
  Shape sizes(std::string_view name) const { return values_(attributes().get<Dims>(name)); }

  const Allocator& allocator() const { return allocator_; }

  // The most threads that the step will run on; for sizing scratch space and splitting work.
  int threads() const { return threads_; }

 private:
  const Node& node_;
  const DimValues& values_;
  Allocator allocator_;
  int threads_;
};

// What a step works on in one run. Operands are row-major and aligned only to their element; an
// absent one is null. No output overlaps an input. The characters of a string output must be an
// input's, or live as long as the step.
struct Frame {
  std::span<void* const> inputs;
  std::span<void* const> outputs;
  std::byte* scratch;  // Step::scratch_bytes of it, aligned to kAlignment.
  Team& team;

  template <class T = std::byte>
  const T* input(size_t index) const {
    return index < inputs.size() ? static_cast<const T*>(inputs[index]) : nullptr;
  }

  template <class T = std::byte>
  T* output(size_t index = 0) const {
    return index < outputs.size() ? static_cast<T*>(outputs[index]) : nullptr;
  }
};

// Several threads may run one step at once, each with its own frame. A node whose outputs are all
// empty is never bound.
struct Step {
  std::function<void(const Frame&)> run;
  size_t scratch_bytes = 0;

  // Constant inputs that the step holds in a form of its own. They are null in the frame.
  std::bitset<8> held_inputs = {};
};

}  // namespace sprat
