#include "ops/table.h"

#include "ops/families.h"

namespace sprat {

const OperatorTable& builtin_operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    all.add(ops::activation_operators());
    all.add(ops::arithmetic_operators());
    all.add(ops::cast_operators());
    all.add(ops::conv_operators());
    all.add(ops::fused_operators());
    all.add(ops::gather_operators());
    all.add(ops::generator_operators());
    all.add(ops::joining_operators());
    all.add(ops::logic_operators());
    all.add(ops::math_operators());
    all.add(ops::matmul_operators());
    all.add(ops::normalization_operators());
    all.add(ops::padding_operators());
    all.add(ops::pooling_operators());
    all.add(ops::reduction_operators());
    all.add(ops::resize_operators());
    all.add(ops::scan_operators());
    all.add(ops::selection_operators());
    all.add(ops::shape_operators());
    all.add(ops::softmax_operators());
    return all;
  }();
  return table;
}

}  // namespace sprat
