#pragma once

#include <optional>

#include "gpu/launch.h"
#include "graph/step.h"

namespace sprat::gpu {

// Element [i, j, ...] is at start + i * strides[0] + j * strides[1] + ... of an operand.
struct Strided {
  Operand operand;
  Shape strides;
  int64_t start = 0;
};

// Collects the launches of one node's step.
class Builder {
 public:
  Builder(Device& device, const Site& site, const DimValues& sizes)
      : device_(device), site_(site), sizes_(sizes) {}

  Device& device() const { return device_; }
  const Site& site() const { return site_; }
  const Attributes& attributes() const { return site_.attributes(); }
  Step& step() { return step_; }

  // A constant is copied to the device once for the model, and a list of sizes once for the step.
  Operand input(size_t index) const;
  std::optional<Operand> optional_input(size_t index) const;
  Operand output(size_t index = 0) const;
  Operand scratch(DType dtype, int64_t count);
  Operand fault(std::function<void(int64_t)> throw_fault);
  Operand upload(const Tensor& tensor) const;

  // The model's one device copy of a constant input in another type and order: its elements as
  // `strides` reads them over `shape`.
  Operand rearranged(size_t index, DType dtype, const Shape& shape, const Shape& strides) const;

  void add(const Launch& launch);
  void add_copy(const Shape& shape, const Strided& target, const Strided& source);

 private:
  Device& device_;
  const Site& site_;
  const DimValues& sizes_;
  Step step_;
};

// A limit error if kernels cannot index a tensor of this many.
void check_count(int64_t elements);

// The most neighbours, 8, 4 or 1, that one access to these types can take, given numbers of which
// that must be a factor.
int64_t pack_for(std::initializer_list<DType> dtypes, std::initializer_list<int64_t> multiples);

}  // namespace sprat::gpu
