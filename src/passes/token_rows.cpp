#include "passes/token_rows.h"

#include <algorithm>

#include "ops/fused.h"
#include "passes/builders.h"

namespace sprat::passes {
namespace {

constexpr std::array kAttentionOperands{"q", "k", "v"};

// Whether this is a mask as exporters make it for pooling: whole numbers, as floats.
bool is_cast_from_integers(const Value* value) {
  while (made_by(value, "View") != nullptr || made_by(value, "Expand") != nullptr) {
    value = value->producer->input(0);
  }
  const Node* cast = value->producer;
  return cast != nullptr && (cast->is("Cast") || cast->is("CastLike")) &&
         (IndexTypes::contains(cast->input(0)->dtype) || cast->input(0)->dtype == DType::kBool);
}

bool is_same_for_all_tokens(const Value& value, size_t row_axes) {
  const size_t outer = value.rank() - std::min(value.rank(), row_axes);
  return product(std::span(value.shape).first(outer)).is_always(1);
}

}  // namespace

bool is_masked_attention(const Node& node) {
  return node.is("FusedAttention") && node.input(kMaskInput) != nullptr;
}

Dims batch_and_keys(const Node& attention) {
  return {attention.output()->shape[0], attention.attributes.get<Dims>("keys_and_depth")[0]};
}

bool TokenRows::has_token_rows(const Value* value) const {
  if (value == nullptr || value->rank() < 2 || !is_float32(*value)) return false;
  const Dims& shape = value->shape;
  return shape[0].is_always(product(tokens_)) ||
         (value->rank() > 2 && always_equal({shape[0], shape[1]}, tokens_));
}

Dim TokenRows::width_of(const Value& value) const {
  return product(std::span(value.shape).subspan(token_axes(value)));
}

size_t TokenRows::token_axes(const Value& value) const {
  return value.rank() > 2 && always_equal({value.shape[0], value.shape[1]}, tokens_) ? 2 : 1;
}

bool TokenRows::are_aligned(const Value* a, const Value* b) const {
  return has_token_rows(a) && has_token_rows(b) && a->rank() == b->rank() &&
         token_axes(*a) == token_axes(*b);
}

bool TokenRows::reads_rows(const Node& attention, size_t input) const {
  if (!has_token_rows(attention.input(input))) return false;
  const Dims& layout = attention.attributes.get<Dims>(kAttentionOperands[input]);
  const Dims& output = attention.output()->shape;
  const Dim width = width_of(*attention.input(input));
  const Dim depth = input == 2 ? output[3] : attention.attributes.get<Dims>("keys_and_depth")[1];
  const bool is_one_query = input == 0 && output[1].is_always(1);
  const Dim start = is_one_query ? layout[0] - floor_div(layout[0], width) * width : layout[0];
  return (tokens_[0].is_always(1) || layout[1] == tokens_[1] * width) &&
         (is_one_query || layout[3] == width) && layout[2] >= 0 && start >= 0 &&
         start + (output[2] - 1) * layout[2] + depth <= width;
}

bool TokenRows::attends_to_tokens(const Node& node) const {
  return is_masked_attention(node) && always_equal(batch_and_keys(node), tokens_);
}

std::vector<size_t> TokenRows::row_inputs(const Node& node) const {
  const Value* output = node.output();
  if (node.outputs.size() != 1 || !has_token_rows(output)) return {};
  if (node.is("FusedAttention")) {
    const bool is_self = attends_to_tokens(node) && token_axes(*output) == 2 &&
                         reads_rows(node, 0) && reads_rows(node, 1) && reads_rows(node, 2);
    return is_self ? std::vector<size_t>{0, 1, 2} : std::vector<size_t>{};
  }
  const bool is_norm =
      node.is("LayerNormalization") && node.attributes.get<float>("epsilon") > 0 &&
      node.attributes.get<int64_t>("axis") >= static_cast<int64_t>(token_axes(*output));
  const bool is_view = node.is("View");
  if (!is_norm && !is_view && !node.is("Linear") && !node.is("Add") && !node.is("Sub") &&
      !node.is("Mul") && !ops::as_activation(node)) {
    return {};
  }
  std::vector<size_t> inputs;
  const size_t row_axes = output->rank() - token_axes(*output);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value* input = node.input(i);
    if (input == nullptr || (node.is("Linear") && i == ops::kWeightsInput)) continue;
    if (is_view ? has_token_rows(input) : are_aligned(input, output)) {
      inputs.push_back(i);
    } else if (is_view || !is_same_for_all_tokens(*input, row_axes)) {
      return {};
    }
  }
  return inputs;
}

std::optional<Dim> TokenRows::single_token(const Node& node) const {
  const Value* x = node.input(0);
  if (!has_token_rows(x)) return std::nullopt;
  if (attends_to_tokens(node) && node.output()->shape[1].is_always(1) && reads_rows(node, 0)) {
    const Dim token = floor_div(node.attributes.get<Dims>("q")[0], width_of(*x));
    return token < tokens_[1] ? std::optional(token) : std::nullopt;
  }
  if (token_axes(*x) != 2) return std::nullopt;
  if (node.is("Slice") && node.output()->shape[1].is_always(1)) {
    return node.attributes.get<Dims>("first_indices")[1];
  }
  const bool gathers = node.is("Gather") && node.attributes.get<int64_t>("axis") == 1;
  return gathers ? single_index(node) : std::nullopt;
}

bool TokenRows::takes_zeros(const Node& node, size_t input) const {
  if (input == 0 && single_token(node)) return true;
  if (attends_to_tokens(node)) return (input == 1 || input == 2) && reads_rows(node, input);
  if (!node.is("Mul")) return false;
  const Value* x = node.input(input);
  const Value* factors = node.input(1 - input);
  return are_aligned(x, factors) && is_cast_from_integers(factors);
}

}  // namespace sprat::passes
