#pragma once

#include "cpu/product.h"
#include "kernels/quantised.h"

namespace sprat::cpu {

// A constant with one integer, or one for each column, as one for each. Empty for null.
std::vector<int32_t> per_column(const Value* operand, int64_t columns);

// Weights of uint8 or int8, less their zero points, as the QuadPanels of each group.
struct ByteWeights {
  int64_t panel;
  int64_t panels_per_group;
  Buffer starts;
  Buffer rows;
  Buffer weights;
  Buffer sums;

  // For a column that starts a panel.
  kernels::QuadPanels from(int64_t group, int64_t column) const {
    const int64_t first = group * panels_per_group + column / panel;
    return {starts.data<int64_t>() + first, rows.data<int32_t>(), weights.data<int8_t>(),
            sums.data<int32_t>() + first * panel};
  }
};

// Those of an IntegerLinear or an IntegerConvNhwc, which from then on are held in this form alone.
std::shared_ptr<const ByteWeights> pack_bytes(const Site& site, int64_t panel,
                                              const WeightLayout& layout);

}  // namespace sprat::cpu
