#include "cpu/layer_product.h"

namespace sprat::cpu {

LayerProduct::LayerProduct(const Site& site, const kernels::Kernels& kernels,
                           const WeightLayout& layout)
    : kernels_(&kernels), layout_(layout), weights_(pack_balanced_weights(site, kernels, layout)) {}

// Fewer rows go at the speed of reading the weights.
bool LayerProduct::is_paired(int64_t all_rows) const {
  return weights_->balance && all_rows >= 6 * kernels::kPairedRows;
}

Blocks LayerProduct::blocks(int64_t all_rows, int threads) const {
  return {*kernels_, all_rows, layout_.depth, layout_.columns, threads, is_paired(all_rows)};
}

int64_t LayerProduct::scratch_floats(int64_t most_rows) const {
  if (!is_paired(most_rows)) return 0;
  const auto slices = kernels::Slices::paired(layout_.depth);
  return checked_mul(most_rows / kernels::kPairedRows, slices.count() * slices.tile_floats());
}

void LayerProduct::multiply(const Rows& rows, int64_t group, Range columns, bool is_paired,
                            float* scratch) const {
  const int64_t first = group * layout_.columns + columns.begin;
  kernels::Product product{.a = rows.a,
                           .a_stride = rows.a_stride,
                           .panels = weights_->group(group) + columns.begin * layout_.depth,
                           .c = rows.c + first,
                           .c_stride = layout_.groups * layout_.columns,
                           .rows = rows.count,
                           .depth = layout_.depth,
                           .columns = columns.size(),
                           .epilogue = rows.epilogue.at(first, first)};
  const std::optional<kernels::Balance>& balance = weights_->balance;
  if (balance) product.scales = balance->scales + first;
  if (balance && is_paired) {
    kernels_->balance_rows({rows.a, rows.count, layout_.depth, rows.a_stride}, *balance, scratch);
    product.balanced_a = scratch;
    product.pair_sums = balance->pair_sums + first * kernels::Slices::paired(layout_.depth).count();
  }
  kernels_->multiply(product);
}

}  // namespace sprat::cpu
