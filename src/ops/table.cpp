#include "ops/table.h"

#include "ops/families.h"

namespace sprat::ops {

std::span<const Operator> container_operators();
std::span<const Operator> control_operators();
std::span<const Operator> encoder_operators();
std::span<const Operator> feature_operators();
std::span<const Operator> linear_model_operators();
std::span<const Operator> ngram_operators();
std::span<const Operator> string_operators();
std::span<const Operator> svm_operators();

}  // namespace sprat::ops

namespace sprat {

const OperatorTable& builtin_operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    all.add(ops::activation_operators());
    all.add(ops::arithmetic_operators());
    all.add(ops::cast_operators());
    all.add(ops::conv_operators());
    all.add(ops::container_operators());
    all.add(ops::control_operators());
    all.add(ops::encoder_operators());
    all.add(ops::feature_operators());
    all.add(ops::linear_model_operators());
    all.add(ops::ngram_operators());
    all.add(ops::string_operators());
    all.add(ops::svm_operators());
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
