// Each element of y is the one of x whose offset is the sum of one entry of `table` for each axis.
// A negative entry stands for a place outside x, which gives `fill`, or else zero.
#include "strided.cl"

KERNEL(remap) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  const int at = GLOBAL_THREAD * PACK;
  LOCATE(index, RANK + 1, at, sizes);
  int source = index[RANK];  // The last axis is copied as it is.
  bool is_inside = true;
  UNROLLED(axis, RANK) {
    const int offset = table[table_starts[axis] + index[axis]];
    is_inside = is_inside && offset >= 0;
    source += offset;
  }
  NUMBER values[PACK];
#ifdef HAS_fill
  UNROLLED(e, PACK) values[e] = LOAD(fill, 0);
#else
  UNROLLED(e, PACK) values[e] = 0;
#endif
  if (is_inside) LOAD_PACK(x, source, PACK, values);
  STORE_PACK(y, at, PACK, values);
}
