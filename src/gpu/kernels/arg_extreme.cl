// The index of the BEST element along the middle axis of [outer, length, inner]: the first of
// equals, or with LAST the last. A NaN beats every number.
#include "lanes.cl"

#define PREFERRED(a, b) (LAST ? max(a, b) : min(a, b))

KERNEL(arg_extreme) {
  OPEN_PARAMETERS
  SHARED NUMBER numbers[THREADS];
  SHARED int indices[THREADS];
  SKIP_IF_PAST(rows);
  const int start = ROW / inner * length * inner + ROW % inner;

  NUMBER best = LOAD(x, start);
  for (int i = LANE; i < length; i += LANES) {
    const NUMBER v = LOAD(x, start + i * inner);
    best = BEST(best, v);
  }
  ACROSS_LANES(NUMBER, best, BEST, numbers);

  int found = LAST ? -1 : length;
  for (int i = LANE; i < length; i += LANES) {
    const NUMBER v = LOAD(x, start + i * inner);
    if (v == best || v != v) found = PREFERRED(found, i);
  }
  ACROSS_LANES(int, found, PREFERRED, indices);
  if (LANE == 0) STORE(y, ROW, found);
}
