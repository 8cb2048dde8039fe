// Puts a tuned evaluator in the place of each node's forest.
#include "ops/forest.h"
#include "passes/passes.h"

namespace sprat::passes {

void tune_forests(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (const std::shared_ptr<const forest::Forest> forest = ops::forest_of(node)) {
      node.attributes.set(ops::kForest, forest::tuned_evaluator(*forest, graph.allocator()));
    }
  }
}

}  // namespace sprat::passes
