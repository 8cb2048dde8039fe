// The rewrites that put quantised models on the integer kernels.
#pragma once

#include "graph/graph.h"

namespace sprat::passes {

// At load, before constants are folded. A product or a convolution of dequantised bytes becomes an
// integer one, and any other constant that is dequantised becomes floats, once.
void lower_dequantised_weights(Graph& graph);

// In fuse(), before layouts are chosen: makes the operators of ops/fused_quantised.h.
void make_integer_layers(Graph& graph);
void make_byte_steps(Graph& graph);

// In fuse(), for the CPU, once layouts are chosen.
void stay_in_bytes(Graph& graph);

// In fuse(), once epilogues are complete: has a step quantise its own result.
void fuse_quantisation(Graph& graph);

}  // namespace sprat::passes
