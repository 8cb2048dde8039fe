// A convolution in which each filter reads one channel, with weights [taps, filters].
#include "finish.cl"
#include "window.cl"

KERNEL(depthwise) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= packs) return;
  LOCATE_PIXEL();
  const int channel = filter / (filters / channels);
  float sums[PACK];
  UNROLLED(e, PACK) sums[e] = 0.0f;
  FOR_EACH_TAP() {
    if (!IS_INSIDE) continue;
    float values[PACK];
    float factors[PACK];
    LOAD_PACK(x, TAP_START + channel, PACK, values);
    LOAD_PACK(weights, tap * filters + filter, PACK, factors);
    UNROLLED(e, PACK) sums[e] = fma(values[e], factors[e], sums[e]);
  }
  FINISH(at, filter, PACK, sums);
}
