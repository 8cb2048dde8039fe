// How nodes treat tensors that have a row for each token of a batch.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace sprat::passes {

inline constexpr size_t kMaskInput = 3;

bool is_masked_attention(const Node& node);
Dims batch_and_keys(const Node& attention);

class TokenRows {
 public:
  explicit TokenRows(Dims tokens) : tokens_(std::move(tokens)) {}

  // The batch and the length.
  const Dims& tokens() const { return tokens_; }

  bool attends_to_tokens(const Node& node) const;

  // The inputs that are packed if the node is. Empty if it mixes tokens, or is undefined for some
  // finite rows, as a division is.
  std::vector<size_t> row_inputs(const Node& node) const;

  // The one token of each sequence that a node reads from its first input.
  std::optional<Dim> single_token(const Node& node) const;

  // For a node that is not packed: whether zeros will do for the silent tokens of this input.
  bool takes_zeros(const Node& node, size_t input) const;

 private:
  // Whether the value has a row for each token, in their order.
  bool has_token_rows(const Value* value) const;
  Dim width_of(const Value& value) const;
  size_t token_axes(const Value& value) const;

  // Whether broadcasting pairs each token's row of one with that token's row of the other.
  bool are_aligned(const Value* a, const Value* b) const;

  // Whether attention reads this operand's tokens from the rows of its input.
  bool reads_rows(const Node& attention, size_t input) const;

  Dims tokens_;
};

}  // namespace sprat::passes
