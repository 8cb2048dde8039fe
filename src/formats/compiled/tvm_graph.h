// The JSON graph of TVM's graph executor.
#pragma once

#include "foreign/tvm/graph_executor.h"
#include "formats/compiled/tvm_tensors.h"

namespace sprat::compiled {

struct TvmGraph {
  foreign::tvm::Schedule schedule;  // Every index in it is in range.
  bool uses_other_devices = false;
};

// The graph's arguments that are among `parameters` are its weights, and the rest its inputs.
TvmGraph read_tvm_graph(std::string_view json, std::span<const SavedTensor> parameters);

}  // namespace sprat::compiled
