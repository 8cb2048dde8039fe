// y = FORMULA of the operands, each read through its own strides. Each thread makes PACK neighbours
// along the last axis. For each buffer x there are x_start and x_strides, and x_PACKED says whether
// one wide access reaches those neighbours.
#include "activation.cl"
#include "strided.cl"

// As functions, so that nesting them does not multiply the code.
#define EXTREMES(type)                                                 \
  FUNCTION type larger_##type(type a, type b) { return LARGER(a, b); } \
  FUNCTION type smaller_##type(type a, type b) { return SMALLER(a, b); }
EXTREMES(f32)
EXTREMES(i8)
EXTREMES(i16)
EXTREMES(i32)
EXTREMES(i64)
EXTREMES(u8)
EXTREMES(u16)
EXTREMES(u32)
EXTREMES(u64)

#define START_OF(x) (x##_start + offset_of(RANK, index, x##_strides))

#define FETCH(type, x)                                                                  \
  type x##_values[PACK];                                                                \
  if (x##_PACKED) {                                                                     \
    LOAD_PACK(x, START_OF(x), PACK, x##_values);                                        \
  } else {                                                                              \
    UNROLLED(e, PACK) x##_values[e] = LOAD(x, START_OF(x) + e * x##_strides[RANK - 1]); \
  }

KERNEL(elementwise) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  LOCATE(index, RANK, GLOBAL_THREAD * PACK, sizes);
  FETCH_OPERANDS
  RESULT results[PACK];
  UNROLLED(e, PACK) {
    const int position = GLOBAL_THREAD * PACK + e;
    FORMULA
  }
  if (y_PACKED) {
    STORE_PACK(y, START_OF(y), PACK, results);
  } else {
    UNROLLED(e, PACK) STORE(y, START_OF(y) + e * y_strides[RANK - 1], results[e]);
  }
}
