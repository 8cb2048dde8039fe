// Folds the `length` elements on RANK reduced axes, for each of `rows` places on KEPT_RANK others.
// Each element `v` gives a TERM, COMBINE joins them into `total`, and that gives the CONCLUSION.
#include "lanes.cl"
#include "strided.cl"

#define RUN 512
#define TIMES(a, b) ((a) * (b))

FUNCTION float log_add_exp(float a, float b) {
  const float most = LARGER(a, b);
  return isinf(most) ? most : most + log1p(exp(-fabs(a - b)));
}

KERNEL(reduce) {
  OPEN_PARAMETERS
  SHARED TOTAL exchange[THREADS];
  SKIP_IF_PAST(rows);
  LOCATE(kept, KEPT_RANK, ROW, kept_sizes);
  const int start = offset_of(KEPT_RANK, kept, kept_strides);
  TOTAL total = IDENTITY;
  // In runs, since one long float32 sum would round away its later terms.
  for (int first = LANE; first < length; first += RUN * LANES) {
    TOTAL part = IDENTITY;
    for (int i = first; i < min(length, first + RUN * LANES); i += LANES) {
      LOCATE(index, RANK, i, sizes);
      const NUMBER v = LOAD(x, start + offset_of(RANK, index, strides));
      const TOTAL term = TERM;
      part = COMBINE(part, term);
    }
    total = COMBINE(total, part);
  }
  ACROSS_LANES(TOTAL, total, COMBINE, exchange);
  if (LANE == 0) STORE(y, ROW, CONCLUSION);
}
