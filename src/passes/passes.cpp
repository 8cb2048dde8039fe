#include "passes/passes.h"

namespace sprat::passes {

void simplify(Graph& graph) {
  fold_constants(graph);
  fold_channel_scales(graph);
  merge_projections(graph);
  graph.remove_unused();
}

void fuse(Graph& graph) {
  unify_views(graph);
  recognise_activations(graph);
  recognise_layer_norms(graph);
  expand_batch_norms(graph);
  fuse_attention(graph);
  make_linears(graph);
  put_channels_last(graph);
  sink_transposes(graph);
  unify_views(graph);
  fuse_epilogues(graph);
  graph.remove_unused();
}

}  // namespace sprat::passes
