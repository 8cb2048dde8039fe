// The operators with which the CPU leaves out the padding of a batch of sequences.
//
// LiveTokens(operands...)
//   Which tokens of [batch, length] are computed: in each sequence, one run of neighbours. The
//   result is their total, and then a LiveRun for each sequence. See TokenUse for the operands.
//
// PackTokens(x, live), UnpackTokens(x, live)
//   Packing moves the live tokens' rows to the front of a tensor, and leaves the rest undefined.
//   Unpacking puts them back, with zeros between.
//
// A node that works on packed tensors has the attribute "tokens", and `live` as input kLiveInput.
#pragma once

#include <span>

#include "graph/operator.h"

namespace sprat::ops {

inline constexpr size_t kLiveInput = 4;

struct LiveRun {
  int64_t first;
  int64_t count;
  int64_t packed_at;
};

// For each operand of LiveTokens, in its attribute "uses": why it may make a token live.
enum class TokenUse : int64_t {
  kRows,     // The token's row is not finite, which attention would spread even at a weight of 0.
  kFactors,  // Its row is not all zeros.
  kMask,     // Some query can see it. The attribute "masks" has kMaskSizes numbers for each.
};

// Heads, queries, the offset, and strides for the batch, the head and the query.
inline constexpr size_t kMaskSizes = 6;

}  // namespace sprat::ops
