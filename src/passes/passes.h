// Graph-to-graph rewrites. Each keeps results, and declines wherever one of its conditions fails.
#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// At load, with or without optimisation: what the runtime relies on, in subgraphs too.
void tidy(Graph& graph);

// A copy that computes in float32 wherever the graph computes in float16 or bfloat16, in subgraphs
// and sequences too. Its inputs and outputs keep their types, and a Cast to either type still
// rounds. Every graph goes through this at load, since no operator computes on those types.
Graph widen(const Graph& graph);

// At load, before any size is known. Every rewrite that makes new weights belongs here, so that
// all programs share them.
void simplify(Graph& graph);

enum class Target { kCpu, kGpu };

// On a specialised graph: fuses operators and chooses layouts.
void fuse(Graph& graph, Target target);

// The steps of simplify().
void lower_dequantised_weights(Graph& graph);
void fold_constants(Graph& graph);
void pass_constants_inward(Node& node);
void fold_channel_scales(Graph& graph);
void merge_projections(Graph& graph);
void share_tied_weights(Graph& graph);
void tune_forests(Graph& graph);

// The steps of fuse().
void unify_views(Graph& graph);
void recognise_activations(Graph& graph);
void recognise_layer_norms(Graph& graph);
void expand_batch_norms(Graph& graph);
void fuse_attention(Graph& graph, Target target);
void make_integer_layers(Graph& graph);
void make_byte_steps(Graph& graph);
void make_linears(Graph& graph);
void split_transposed_convs(Graph& graph);
void put_channels_last(Graph& graph);
void sink_transposes(Graph& graph);
void fuse_epilogues(Graph& graph);
void fuse_quantisation(Graph& graph);
void drop_unread_rows(Graph& graph);

// Its steps for the CPU alone. A GPU joins most of these nodes by itself.
void stay_in_bytes(Graph& graph);
void keep_channels_first(Graph& graph);
void recognise_rms_norms(Graph& graph);
void recognise_rotations(Graph& graph);
void average_bytes(Graph& graph);
void make_channel_scales(Graph& graph);
void merge_repeats(Graph& graph);
void skip_padding(Graph& graph);

}  // namespace sprat::passes
