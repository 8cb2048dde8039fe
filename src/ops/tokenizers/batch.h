// What the tokenizer operators have in common.
#pragma once

#include <functional>

#include "graph/call.h"
#include "graph/graph.h"
#include "ops/tokenizers/token.h"

namespace sprat::ops::text {

using Encode = std::function<void(std::string_view text, Tokens& tokens)>;

// The tokens of each string of the call's first input.
std::vector<Tokens> encode_all(const Call& call, const Encode& encode);

// Makes the tokens' places count characters, as Hugging Face's offsets do, and not bytes.
void count_characters(std::string_view text, Tokens& tokens);

// A vector of ids or a batch of them gives a string for each, in a tensor of at least one axis.
Tensor decode_all(const Call& call,
                  const std::function<std::string(std::span<const int64_t> ids)>& decode);

// Whether anything reads this output of the node.
inline bool is_used(const Node& node, size_t output) {
  return node.output(output) != nullptr && node.output(output)->use_count() > 0;
}

// A non-negative id in decimal; otherwise a model error that quotes the line of the attribute.
int32_t parse_id(std::string_view digits, std::string_view attribute, std::string_view line);

}  // namespace sprat::ops::text
