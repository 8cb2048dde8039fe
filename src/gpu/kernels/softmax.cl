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

  // The largest terms are counted apart, as 1 + rest would lose the digits of a tiny rest.
  float ones = 0.0f;
  float rest = 0.0f;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i * inner, PACK, values);
    UNROLLED(e, PACK) {
      const float below = values[e] - largest;
      ones += below == 0.0f ? 1.0f : 0.0f;
      rest += below == 0.0f ? 0.0f : exp(below);
    }
  }
  ACROSS_LANES(float, ones, PLUS, exchange);
  ACROSS_LANES(float, rest, PLUS, exchange);

  const float norm = LOGARITHM ? log1p(ones - 1.0f + rest) : 1.0f / (ones + rest);
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i * inner, PACK, values);
    UNROLLED(e, PACK) {
      values[e] = LOGARITHM ? values[e] - largest - norm : exp(values[e] - largest) * norm;
    }
    STORE_PACK(y, start + i * inner, PACK, values);
  }
}
