// Runs what TVM's graph executor ran, up to release 0.19, with no part of TVM.
#pragma once

#include "foreign/callee.h"

namespace sprat::foreign::tvm {

// The calls to make, on tensors that TVM's planner has already given their storage.
struct Schedule {
  struct Entry {
    DType dtype;
    Shape shape;
    size_t storage;  // Entries with the same one start at the same address.
  };

  struct Named {
    std::string name;
    size_t entry;
  };

  struct Kernel {
    std::string function;
    std::vector<size_t> entries;  // Inputs, then outputs.
    size_t input_count;
    bool flattens;  // It takes each as a vector.
  };

  std::vector<Entry> entries;
  size_t storage_count = 0;
  std::vector<Named> inputs;
  std::vector<Named> weights;
  std::vector<size_t> outputs;
  std::vector<Kernel> kernels;
};

// `fill` copies the elements of one of the schedule's weights.
std::shared_ptr<const Callee> open_graph(
    std::span<const std::byte> library, Schedule schedule,
    const std::function<void(const std::string& name, void* target)>& fill,
    const Allocator& allocator);

}  // namespace sprat::foreign::tvm
