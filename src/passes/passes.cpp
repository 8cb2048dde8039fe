#include "passes/passes.h"

#include "graph/subgraphs.h"

namespace sprat::passes {

// An Identity may pass a value of any kind, which the nodes that stay in programs cannot.
void tidy(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.is("Identity")) graph.replace(node.output(), node.input(0));
    for (Graph* subgraph : subgraphs_of(node)) tidy(*subgraph);
  }
  graph.remove_unused();
}

void simplify(Graph& graph) {
  lower_dequantised_weights(graph);
  fold_constants(graph);
  for (Node& node : graph.nodes()) {
    pass_constants_inward(node);
    for (Graph* subgraph : subgraphs_of(node)) simplify(*subgraph);
  }
  fold_channel_scales(graph);
  merge_projections(graph);
  share_tied_weights(graph);
  graph.remove_unused();
  tune_forests(graph);
}

void fuse(Graph& graph, Target target) {
  unify_views(graph);
  recognise_activations(graph);
  recognise_layer_norms(graph);
  expand_batch_norms(graph);
  fuse_attention(graph, target);
  make_integer_layers(graph);
  make_byte_steps(graph);
  make_linears(graph);
  split_transposed_convs(graph);
  put_channels_last(graph);
  sink_transposes(graph);
  unify_views(graph);
  fuse_epilogues(graph);
  if (target == Target::kCpu) stay_in_bytes(graph);
  fuse_quantisation(graph);
  drop_unread_rows(graph);
  graph.remove_unused();
  if (target != Target::kCpu) return;
  keep_channels_first(graph);
  recognise_rms_norms(graph);
  recognise_rotations(graph);
  average_bytes(graph);
  graph.remove_unused();
  make_channel_scales(graph);
  merge_repeats(graph);
  skip_padding(graph);
}

}  // namespace sprat::passes
