// The largest element of each window or, with AVERAGE, the mean. `counted_begin` and `counted_end`
// bound the taps that an average divides by.
#include "window.cl"

KERNEL(pool) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  LOCATE_PIXEL();
  float results[PACK];
  UNROLLED(e, PACK) results[e] = AVERAGE ? 0.0f : -INFINITY;
  int counted = 0;
  FOR_EACH_TAP() {
    counted +=
        h >= counted_begin[0] && h < counted_end[0] && w >= counted_begin[1] && w < counted_end[1];
    if (!IS_INSIDE) continue;
    float values[PACK];
    LOAD_PACK(x, TAP_START + filter, PACK, values);
    UNROLLED(e, PACK) results[e] = AVERAGE ? results[e] + values[e] : LARGER(results[e], values[e]);
  }
  if (AVERAGE)
    UNROLLED(e, PACK) results[e] /= (float)counted;
  STORE_PACK(y, at, PACK, results);
}
