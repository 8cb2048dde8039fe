// Sprat's own kernel for products and convolutions.
#pragma once

#include "gpu/steps/axes.h"
#include "gpu/steps/tail.h"

namespace sprat::gpu {

struct TiledProblem {
  int64_t rows;
  int64_t columns;  // Of one matrix.
  int64_t depth;
  Axes batch;  // With the strides of x, and then of the weights.
  const Convolution* convolution = nullptr;
};

// Computes the node's output from its first input with kernels/product.cl.
void add_tiled(Builder& builder, const TiledProblem& problem, const Operand& weights);

// Passes the sizes that kernels/window.cl takes, of a convolution or a pooling.
void pass_window(Launch& launch, const Convolution& window);

// The sizes of a node with channels last and a window.
Convolution window_problem(const Site& site);

}  // namespace sprat::gpu
