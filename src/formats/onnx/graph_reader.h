#pragma once

#include "formats/onnx/proto.h"
#include "formats/onnx/tensor_reader.h"
#include "graph/graph.h"

namespace sprat::onnx {

// The model must use nothing that is unsupported.
Graph read_graph(const GraphProto& proto, const OperatorTable& operators, TensorReader& tensors);

}  // namespace sprat::onnx
