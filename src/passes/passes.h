// Graph-to-graph rewrites. Each keeps results, and declines wherever one of its conditions fails.
#pragma once

#include <span>

#include "graph/graph.h"

namespace sprat::passes {

// At load, before any size is known. Every rewrite that makes new weights belongs here, so that
// all programs share them.
void simplify(Graph& graph);

// A copy in which every value has a type and a shape, and what follows from sizes is folded.
Graph specialise(const Graph& graph, std::span<const Dims> input_shapes);

// On a specialised graph: fuses operators and chooses layouts.
void fuse(Graph& graph);

// The steps of simplify().
void fold_constants(Graph& graph);
void fold_channel_scales(Graph& graph);
void merge_projections(Graph& graph);

// The steps of fuse().
void unify_views(Graph& graph);
void recognise_activations(Graph& graph);
void recognise_layer_norms(Graph& graph);
void expand_batch_norms(Graph& graph);
void fuse_attention(Graph& graph);
void make_linears(Graph& graph);
void put_channels_last(Graph& graph);
void sink_transposes(Graph& graph);
void fuse_epilogues(Graph& graph);

}  // namespace sprat::passes
