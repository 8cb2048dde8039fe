#pragma once

#include "foreign/callee.h"

namespace sprat::foreign {

// An opened library's code, with what it says that it takes and gives.
struct EntryPoint {
  std::shared_ptr<const Callee> callee;
  Signature signature;
};

inline Spec fixed_spec(std::string name, DType dtype, std::span<const int64_t> shape) {
  Spec spec{.name = std::move(name), .dtype = dtype, .axes = std::vector<AxisSpec>()};
  for (const int64_t size : shape) spec.axes->push_back({.size = size});
  return spec;
}

}  // namespace sprat::foreign
