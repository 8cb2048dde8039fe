#include "ops/table.h"

#include <array>

namespace sprat::ops {

// The operators of one source file.
using Family = std::span<const Operator>();

Family activation_operators;
Family arithmetic_operators;
Family attention_operators;
Family bert_operators;
Family bitwise_operators;
Family bpe_decoder_operators;
Family bpe_operators;
Family cast_operators;
Family coded_weight_operators;
Family compound_operators;
Family container_operators;
Family control_operators;
Family conv_operators;
Family conv_transpose_operators;
Family cpu_fused_operators;
Family each_string_operators;
Family einsum_operators;
Family encoder_operators;
Family feature_operators;
Family filtering_operators;
Family flex_attention_operators;
Family forest_operators;
Family fourier_operators;
Family fused_operators;
Family fused_quantised_operators;
Family gather_operators;
Family generator_operators;
Family gguf_block_operators;
Family grid_operators;
Family grid_sample_operators;
Family image_file_operators;
Family image_operators;
Family indicator_operators;
Family integer_product_operators;
Family joining_operators;
Family linear_attention_operators;
Family linear_model_operators;
Family live_token_operators;
Family logic_operators;
Family math_operators;
Family matmul_operators;
Family matrix_operators;
Family microsoft_attention_operators;
Family microsoft_layer_operators;
Family ngram_operators;
Family normalization_operators;
Family packing_operators;
Family padding_operators;
Family piece_operators;
Family pooling_operators;
Family qlinear_operators;
Family quantise_operators;
Family quantised_lstm_operators;
Family ragged_operators;
Family ragged_string_operators;
Family random_operators;
Family rearranging_operators;
Family recurrent_operators;
Family reduction_operators;
Family region_operators;
Family resize_operators;
Family scan_operators;
Family scatter_operators;
Family selection_operators;
Family shape_operators;
Family softmax_operators;
Family spectrum_operators;
Family statistics_operators;
Family string_operators;
Family suppression_operators;
Family svm_operators;
Family tensorflow_resize_operators;
Family token_operators;
Family top_k_operators;
Family tree_ensemble_operators;

constexpr std::array kFamilies{
    activation_operators,
    arithmetic_operators,
    attention_operators,
    bert_operators,
    bitwise_operators,
    bpe_decoder_operators,
    bpe_operators,
    cast_operators,
    coded_weight_operators,
    compound_operators,
    container_operators,
    control_operators,
    conv_operators,
    conv_transpose_operators,
    cpu_fused_operators,
    each_string_operators,
    einsum_operators,
    encoder_operators,
    feature_operators,
    filtering_operators,
    flex_attention_operators,
    forest_operators,
    fourier_operators,
    fused_operators,
    fused_quantised_operators,
    gather_operators,
    generator_operators,
    gguf_block_operators,
    grid_operators,
    grid_sample_operators,
    image_file_operators,
    image_operators,
    indicator_operators,
    integer_product_operators,
    joining_operators,
    linear_attention_operators,
    linear_model_operators,
    live_token_operators,
    logic_operators,
    math_operators,
    matmul_operators,
    matrix_operators,
    microsoft_attention_operators,
    microsoft_layer_operators,
    ngram_operators,
    normalization_operators,
    packing_operators,
    padding_operators,
    piece_operators,
    pooling_operators,
    qlinear_operators,
    quantise_operators,
    quantised_lstm_operators,
    ragged_operators,
    ragged_string_operators,
    random_operators,
    rearranging_operators,
    recurrent_operators,
    reduction_operators,
    region_operators,
    resize_operators,
    scan_operators,
    scatter_operators,
    selection_operators,
    shape_operators,
    softmax_operators,
    spectrum_operators,
    statistics_operators,
    string_operators,
    suppression_operators,
    svm_operators,
    tensorflow_resize_operators,
    token_operators,
    top_k_operators,
    tree_ensemble_operators,
};

}  // namespace sprat::ops

namespace sprat {

const OperatorTable& builtin_operators() {
  static const OperatorTable& table = *[] {
    auto* all = new OperatorTable;
    for (ops::Family* family : ops::kFamilies) all->add(family());
    return all;
  }();
  return table;
}

// Filling it visits code all over the library. Done as the library is opened, that is done once for
// all the workers that a server forks.
[[maybe_unused]] static const OperatorTable& filled_early = builtin_operators();

}  // namespace sprat
