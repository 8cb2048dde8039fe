// The operands of ops/fused.h's FusedAttention. Each has x_layout: its offset, and its strides for
// batch, head and row.

#define HEAD_START(x) (x##_layout[0] + batch * x##_layout[1] + head * x##_layout[2])
#define ROW_START(x, row) (HEAD_START(x) + (row)*x##_layout[3])
#define Y_START(query) (((batch * queries + (query)) * tiles[1] + head) * value_depth)

// Places past the end repeat the last, so that the loads need no branch and can all start at once.
// A padding mask is the same for every query, which MASK_VARIES = 0 lets the compiler see.
#ifdef HAS_mask
#define MASK_AT(query, key) \
  LOAD(mask, ROW_START(mask, MASK_VARIES ? min(query, queries - 1) : 0) + min(key, keys - 1))
#else
#define MASK_AT(query, key) 0.0f
#endif

#define SCORE(dot, offset, key) ((key) < keys ? (dot)*scale + (offset) : -INFINITY)

// What a row's scores are shifted by. While all are masked out, any finite number will do.
FUNCTION float shift_for(float largest) { return largest == -INFINITY ? 0.0f : largest; }

// With ZEROES_NAN_ROWS, a row of weights that is NaN counts as zeros. Its NaNs then reach only the
// row's total, so the sums are finite unless a value is not, and zero times them is the result.
FUNCTION float for_sums(float weight) {
  return ZEROES_NAN_ROWS && weight != weight ? 0.0f : weight;
}

FUNCTION float factor_for(float total) {
  return ZEROES_NAN_ROWS && !(total > 0.0f) ? 0.0f : 1.0f / total;
}
