// Differences between opsets end here: a node of any opset becomes nodes of the newest.
#pragma once

#include <string_view>

#include "formats/onnx/proto.h"
#include "graph/graph.h"

namespace sprat::onnx {

inline constexpr int64_t kOldestOpset = 7;

// A node on its way into the graph.
struct Draft {
  const Operator* op = nullptr;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  Attributes attributes;
  std::string origin;
};

// The operator that does the node's work today. Null if there is none that a file may name.
const Operator* find_operator(const NodeProto& node, const OperatorTable& operators);

// Whether `op`, from find_operator, understands an attribute of the node.
bool knows_attribute(const Operator& op, const NodeProto& node, int64_t opset,
                     std::string_view attribute);

// Gives the draft of `node` today's form. May add constants and other nodes to the graph.
void upgrade(const NodeProto& node, int64_t opset, Draft& draft, Graph& graph);

}  // namespace sprat::onnx
