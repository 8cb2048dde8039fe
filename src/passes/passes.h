// Graph-to-graph rewrites. Each keeps results, and declines wherever one of its conditions fails.
#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// At load, with or without optimisation: what the runtime relies on, in subgraphs too.
void tidy(Graph& graph);

// At load, before any size is known. Every rewrite that makes new weights belongs here, so that
// all programs share them.
void simplify(Graph& graph);

enum class Target { kCpu, kGpu };

// On a specialised graph: fuses operators and chooses layouts.
void fuse(Graph& graph, Target target);

// The steps of simplify().
void fold_constants(Graph& graph);
void pass_constants_inward(Node& node);
void fold_channel_scales(Graph& graph);
void merge_projections(Graph& graph);
void share_tied_weights(Graph& graph);

// The steps of fuse().
void unify_views(Graph& graph);
void recognise_activations(Graph& graph);
void recognise_layer_norms(Graph& graph);
void expand_batch_norms(Graph& graph);
void fuse_attention(Graph& graph, Target target);
void make_linears(Graph& graph);
void put_channels_last(Graph& graph);
void sink_transposes(Graph& graph);
void fuse_epilogues(Graph& graph);
void drop_unread_rows(Graph& graph);

// Its steps for the CPU alone.
void make_channel_scales(Graph& graph);
void merge_repeats(Graph& graph);
void skip_padding(Graph& graph);

}  // namespace sprat::passes
