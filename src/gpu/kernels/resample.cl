// Filters the middle axis of x [outer, length, inner]: each place on it in y is a weighted sum of
// `taps` places in x.
#include "strided.cl"

KERNEL(resample) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  const int at = GLOBAL_THREAD * PACK;
  LOCATE(index, 3, at, sizes);
  float sums[PACK];
  UNROLLED(e, PACK) sums[e] = 0.0f;
  for (int tap = index[1] * taps; tap < (index[1] + 1) * taps; ++tap) {
    // An infinity with no weight must not make a NaN.
    if (weights[tap] == 0.0f) continue;
    float values[PACK];
    LOAD_PACK(x, (index[0] * length + (int)indices[tap]) * sizes[2] + index[2], PACK, values);
    UNROLLED(e, PACK) sums[e] = fma(weights[tap], values[e], sums[e]);
  }
  STORE_PACK(y, at, PACK, sums);
}
