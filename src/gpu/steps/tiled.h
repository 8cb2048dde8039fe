// What products and convolutions share: the tiled kernel, the libraries, and the way both end.
#pragma once

#include "core/activation.h"
#include "gpu/steps/axes.h"
#include "gpu/steps/builder.h"

namespace sprat::gpu {

// What follows the sums.
struct Tail {
  std::optional<Operand> bias;
  std::optional<Operand> residual;
  Activation activation;

  // Passes the arguments of kernels/finish.cl.
  void pass_to(Launch& launch, const Operand& y) const;
};

// That of a Linear or a ConvNhwc; nothing for any other node.
Tail tail_of(const Builder& builder);

struct TiledProblem {
  int64_t rows;
  int64_t columns;  // Of one matrix.
  int64_t depth;
  Axes batch;  // With the strides of x, and then of the weights.
  const Convolution* convolution = nullptr;
};

// Computes the node's output from its first input with kernels/product.cl.
void add_tiled(Builder& builder, const TiledProblem& problem, const Operand& weights);

// The same through the host's library, which is given as much of the tail as it will take. False
// if it takes nothing; only otherwise is `weights` called.
bool add_routine(Builder& builder, const std::variant<Product, Convolution>& problem,
                 const std::function<Operand()>& weights);

// Tensor cores read both operands along the depth; float32 kernels prefer weights across it.
inline bool library_wants_depth_last(DType dtype) { return dtype == DType::kFloat16; }

// Passes the sizes that kernels/window.cl takes, of a convolution or a pooling.
void pass_window(Launch& launch, const Convolution& window);

// The sizes of a node with channels last and a window.
Convolution window_problem(const Site& site);

}  // namespace sprat::gpu
