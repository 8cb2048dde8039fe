// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, over each row of [rows, length].
#include "lanes.cl"

KERNEL(layer_norm) {
  OPEN_PARAMETERS
  SHARED float exchange[THREADS];
  SKIP_IF_PAST(rows);
  const int start = ROW * length;
  float values[PACK];

  float mean = 0.0f;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i, PACK, values);
    UNROLLED(e, PACK) mean += values[e];
  }
  ACROSS_LANES(float, mean, PLUS, exchange);
  mean /= (float)length;

  // A second pass, since the mean of the squares less the square of the mean cancels badly.
  float squares = 0.0f;
  FOR_EACH_PACK(i, length) {
    LOAD_PACK(x, start + i, PACK, values);
    UNROLLED(e, PACK) squares = fma(values[e] - mean, values[e] - mean, squares);
  }
  ACROSS_LANES(float, squares, PLUS, exchange);
  const float inverse = 1.0f / sqrt(squares / (float)length + epsilon);

  FOR_EACH_PACK(i, length) {
    float factors[PACK];
    LOAD_PACK(x, start + i, PACK, values);
    LOAD_PACK(scale, i, PACK, factors);
    UNROLLED(e, PACK) values[e] = (values[e] - mean) * inverse * factors[e];
#ifdef HAS_bias
    LOAD_PACK(bias, i, PACK, factors);
    UNROLLED(e, PACK) values[e] += factors[e];
#endif
    STORE_PACK(y, start + i, PACK, values);
  }
}
