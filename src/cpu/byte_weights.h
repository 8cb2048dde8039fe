#pragma once

#include "cpu/product.h"
#include "kernels/quantised.h"

namespace sprat::cpu {

// A constant with one integer, or one for each column, as one for each. Empty for null.
std::vector<int32_t> per_column(const Value* operand, int64_t columns);

// Weights of uint8 or int8, less their zero points, as the QuadStrips of each group.
struct ByteWeights {
  int64_t strip;
  int64_t strips_per_group;
  Buffer starts;
  Buffer rows;
  Buffer weights;
  Buffer sums;
  kernels::Bounded bounded;

  // For a column that starts a panel.
  kernels::QuadStrips from(int64_t group, int64_t column) const {
    const int64_t first = group * strips_per_group + column / strip;
    return {starts.data<int64_t>() + first, rows.data<int32_t>(), weights.data<int8_t>(),
            sums.data<int32_t>() + first * strip, bounded};
  }
};

// Those of an IntegerLinear or an IntegerConvNhwc, which from then on are held in this form alone.
std::shared_ptr<const ByteWeights> pack_bytes(const Site& site, const kernels::Kernels& kernels,
                                              const WeightLayout& layout);

// The 3x3 filters of an IntegerConvNhwc as ByteTiles takes them. Empty if they are so large that
// its sums might not be exact.
std::shared_ptr<const Buffer> winograd_bytes(const Site& site, int64_t panel);

}  // namespace sprat::cpu
