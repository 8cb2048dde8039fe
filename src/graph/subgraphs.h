#pragma once

#include <vector>

#include "graph/graph.h"

namespace sprat {

// The graphs among a node's attributes.
inline std::vector<Graph*> subgraphs_of(const Node& node) {
  std::vector<Graph*> graphs;
  for (const auto& entry : node.attributes.entries()) {
    const auto* graph = std::get_if<std::shared_ptr<Graph>>(&entry.second);
    if (graph != nullptr) graphs.push_back(graph->get());
  }
  return graphs;
}

}  // namespace sprat
