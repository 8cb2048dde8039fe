// Cumulative sums of integers along the middle axis of [outer, length, inner].

KERNEL(running_sum) {
  OPEN_PARAMETERS
  if (GLOBAL_THREAD >= rows) return;
  const int start = GLOBAL_THREAD / inner * length * inner + GLOBAL_THREAD % inner;
  u64 sum = 0;
  for (int i = 0; i < length; ++i) {
    const int at = start + (reverse ? length - 1 - i : i) * inner;
    const u64 before = sum;
    sum += (u64)x[at];
    y[at] = (y_type)(exclusive ? before : sum);
  }
}
