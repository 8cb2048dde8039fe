#pragma once

#include "cpu/product.h"

namespace sprat::cpu {

// The product of rows with the weights of a Linear or a ConvNhwc, by pairs where that is faster.
class LayerProduct {
 public:
  LayerProduct(const Site& site, const kernels::Kernels& kernels, const WeightLayout& layout);

  // The rows of one task. The result and the epilogue are those of the whole layer's first column.
  struct Rows {
    const float* a;
    int64_t a_stride;
    int64_t count;
    float* c;
    kernels::Epilogue epilogue;
  };

  // The choice depends on the whole product, so that it is the same for any number of threads.
  bool is_paired(int64_t all_rows) const;

  Blocks blocks(int64_t all_rows, int threads) const;
  int64_t scratch_floats(int64_t most_rows) const;

  // `columns` are counted within the group.
  void multiply(const Rows& rows, int64_t group, Range columns, bool is_paired,
                float* scratch) const;

 private:
  const kernels::Kernels* kernels_;
  WeightLayout layout_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace sprat::cpu
