#pragma once

#include "graph/graph.h"

namespace sprat::ops {

// Node::is, in ONNX Runtime's domain too. An operator of a user's may have any name.
inline bool is_built_in(const Node& node, std::string_view name) {
  return node.is(name) || (node.op->name == name && node.op->domain == "com.microsoft");
}

}  // namespace sprat::ops
