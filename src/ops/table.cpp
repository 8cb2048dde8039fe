#include "ops/table.h"

#include "ops/families.h"

namespace sprat::ops {

std::span<const Operator> attention_operators();
std::span<const Operator> bitwise_operators();
std::span<const Operator> compound_operators();
std::span<const Operator> container_operators();
std::span<const Operator> control_operators();
std::span<const Operator> conv_transpose_operators();
std::span<const Operator> bert_operators();
std::span<const Operator> bpe_operators();
std::span<const Operator> bpe_decoder_operators();
std::span<const Operator> each_string_operators();
std::span<const Operator> image_file_operators();
std::span<const Operator> piece_operators();
std::span<const Operator> ragged_string_operators();
std::span<const Operator> cpu_fused_operators();
std::span<const Operator> einsum_operators();
std::span<const Operator> encoder_operators();
std::span<const Operator> feature_operators();
std::span<const Operator> filtering_operators();
std::span<const Operator> flex_attention_operators();
std::span<const Operator> forest_operators();
std::span<const Operator> fourier_operators();
std::span<const Operator> grid_operators();
std::span<const Operator> grid_sample_operators();
std::span<const Operator> image_operators();
std::span<const Operator> indicator_operators();
std::span<const Operator> linear_attention_operators();
std::span<const Operator> linear_model_operators();
std::span<const Operator> matrix_operators();
std::span<const Operator> ngram_operators();
std::span<const Operator> ragged_operators();
std::span<const Operator> random_operators();
std::span<const Operator> rearranging_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> region_operators();
std::span<const Operator> scatter_operators();
std::span<const Operator> spectrum_operators();
std::span<const Operator> statistics_operators();
std::span<const Operator> string_operators();
std::span<const Operator> suppression_operators();
std::span<const Operator> svm_operators();
std::span<const Operator> tensorflow_resize_operators();
std::span<const Operator> token_operators();
std::span<const Operator> top_k_operators();
std::span<const Operator> tree_ensemble_operators();
std::span<const Operator> coded_weight_operators();
std::span<const Operator> fused_quantised_operators();
std::span<const Operator> live_token_operators();
std::span<const Operator> gguf_block_operators();
std::span<const Operator> integer_product_operators();
std::span<const Operator> microsoft_attention_operators();
std::span<const Operator> microsoft_layer_operators();
std::span<const Operator> packing_operators();
std::span<const Operator> qlinear_operators();
std::span<const Operator> quantise_operators();
std::span<const Operator> quantised_lstm_operators();

}  // namespace sprat::ops

namespace sprat {

const OperatorTable& builtin_operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    all.add(ops::activation_operators());
    all.add(ops::arithmetic_operators());
    all.add(ops::attention_operators());
    all.add(ops::bitwise_operators());
    all.add(ops::cast_operators());
    all.add(ops::compound_operators());
    all.add(ops::conv_operators());
    all.add(ops::container_operators());
    all.add(ops::control_operators());
    all.add(ops::conv_transpose_operators());
    all.add(ops::bert_operators());
    all.add(ops::bpe_operators());
    all.add(ops::bpe_decoder_operators());
    all.add(ops::each_string_operators());
    all.add(ops::image_file_operators());
    all.add(ops::piece_operators());
    all.add(ops::ragged_string_operators());
    all.add(ops::cpu_fused_operators());
    all.add(ops::einsum_operators());
    all.add(ops::encoder_operators());
    all.add(ops::feature_operators());
    all.add(ops::filtering_operators());
    all.add(ops::flex_attention_operators());
    all.add(ops::forest_operators());
    all.add(ops::fourier_operators());
    all.add(ops::linear_model_operators());
    all.add(ops::ngram_operators());
    all.add(ops::string_operators());
    all.add(ops::svm_operators());
    all.add(ops::fused_operators());
    all.add(ops::gather_operators());
    all.add(ops::generator_operators());
    all.add(ops::grid_operators());
    all.add(ops::grid_sample_operators());
    all.add(ops::image_operators());
    all.add(ops::indicator_operators());
    all.add(ops::joining_operators());
    all.add(ops::linear_attention_operators());
    all.add(ops::logic_operators());
    all.add(ops::math_operators());
    all.add(ops::matmul_operators());
    all.add(ops::matrix_operators());
    all.add(ops::normalization_operators());
    all.add(ops::padding_operators());
    all.add(ops::pooling_operators());
    all.add(ops::ragged_operators());
    all.add(ops::random_operators());
    all.add(ops::rearranging_operators());
    all.add(ops::recurrent_operators());
    all.add(ops::reduction_operators());
    all.add(ops::region_operators());
    all.add(ops::resize_operators());
    all.add(ops::scan_operators());
    all.add(ops::scatter_operators());
    all.add(ops::selection_operators());
    all.add(ops::shape_operators());
    all.add(ops::softmax_operators());
    all.add(ops::spectrum_operators());
    all.add(ops::statistics_operators());
    all.add(ops::suppression_operators());
    all.add(ops::tensorflow_resize_operators());
    all.add(ops::token_operators());
    all.add(ops::top_k_operators());
    all.add(ops::tree_ensemble_operators());
    all.add(ops::coded_weight_operators());
    all.add(ops::fused_quantised_operators());
    all.add(ops::live_token_operators());
    all.add(ops::gguf_block_operators());
    all.add(ops::integer_product_operators());
    all.add(ops::microsoft_attention_operators());
    all.add(ops::microsoft_layer_operators());
    all.add(ops::packing_operators());
    all.add(ops::qlinear_operators());
    all.add(ops::quantise_operators());
    all.add(ops::quantised_lstm_operators());
    return all;
  }();
  return table;
}

// Filling it visits code all over the library. Done as the library is opened, that is done once for
// all the workers that a server forks.
[[maybe_unused]] static const OperatorTable& filled_early = builtin_operators();

}  // namespace sprat
