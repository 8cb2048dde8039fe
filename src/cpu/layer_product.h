#pragma once

#include "cpu/product.h"

namespace sprat::cpu {

// The product of rows with the weights of a Linear or a ConvNhwc, by the fastest method. That is
// chosen for the whole product, so that it is the same for any number of threads.
class LayerProduct {
 public:
  // As a share of a direct product's.
  static constexpr double kPairedTime = 0.9;

  LayerProduct(const kernels::Kernels& kernels, const WeightLayout& layout,
               std::shared_ptr<const PackedWeights> weights)
      : kernels_(&kernels), layout_(layout), weights_(std::move(weights)) {}

  LayerProduct(const Site& site, const kernels::Kernels& kernels, const WeightLayout& layout)
      : LayerProduct(kernels, layout, pack_balanced_weights(site, kernels, layout)) {}

  // The rows of one task. The result and the epilogue are those of the whole layer's first column.
  struct Rows {
    const float* a;
    int64_t a_stride;
    int64_t count;
    float* c;
    kernels::Epilogue epilogue;
  };

  // For an input with few zeros.
  Method dense_method(int64_t all_rows) const;

  bool can_skip_zeros(int64_t all_rows) const;

  // Whether to skip zeros, by a sample of the input, whose rows are `step` apart in the product.
  // The other way would take `time` of a direct product's.
  bool should_skip_zeros(int64_t all_rows, const kernels::Matrix& input, int64_t step,
                         double time = kPairedTime) const;

  Method method(int64_t all_rows, const kernels::Matrix& input, int64_t step = 1) const {
    return should_skip_zeros(all_rows, input, step) ? Method::kSparse : dense_method(all_rows);
  }

  Blocks blocks(int64_t all_rows, int threads, Method method) const;
  int64_t scratch_floats(int64_t most_rows) const;

  // `columns` are counted within the group.
  void multiply(const Rows& rows, int64_t group, Range columns, Method method,
                float* scratch) const;

 private:
  const kernels::Kernels* kernels_;
  WeightLayout layout_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace sprat::cpu
