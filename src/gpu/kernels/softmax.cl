// Softmax, or with LOGARITHM its logarithm, along the middle axis of [outer, length, inner].
#include "lanes.cl"

KERNEL(softmax) {
  OPEN_PARAMETERS
  SHARED float exchange[THREADS];
  SKIP_IF_PAST(rows);
  const int start = ROW / inner * length * inner + ROW % inner;
  float values[PACK];

  float largest = -INFINITY;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i * inner, PACK, values);
    UNROLLED(e, PACK) largest = fmax(largest, values[e]);
  }
  ACROSS_LANES(float, largest, fmax, exchange);

  float sum = 0.0f;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i * inner, PACK, values);
    UNROLLED(e, PACK) sum += exp(values[e] - largest);
  }
  ACROSS_LANES(float, sum, PLUS, exchange);

  const float norm = LOGARITHM ? log(sum) : 1.0f / sum;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i * inner, PACK, values);
    UNROLLED(e, PACK) {
      values[e] = LOGARITHM ? values[e] - largest - norm : exp(values[e] - largest) * norm;
    }
    STORE_PACK(y, start + i * inner, PACK, values);
  }
}
