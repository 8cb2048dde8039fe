// How a product or a convolution ends.
#pragma once

#include "core/activation.h"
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

// Finishes the node's output in place or, if there are `parts`, from their sum.
void add_epilogue(Builder& builder, const Tail& tail, const std::optional<Operand>& parts = {},
                  int64_t splits = 1);

}  // namespace sprat::gpu
