// Kernels that work on rows. A row belongs to LANES threads: a whole group, or else one thread.

#if LANES == 1
#define ROW GLOBAL_THREAD
#define LANE 0
#define SKIP_IF_PAST(rows) \
  if (ROW >= (rows)) return
#else
#define ROW GROUP
#define LANE THREAD
#define SKIP_IF_PAST(rows)
#endif

#define PLUS(a, b) ((a) + (b))

// Leaves in every lane's `value` the combination of all. `exchange` is a shared array of THREADS.
#if LANES == 1
#define ACROSS_LANES(type, value, combine, exchange)
#elif LANES == 32 && !defined(__OPENCL_VERSION__)
#define ACROSS_LANES(type, value, combine, exchange)                      \
  UNROLLED(step_, 5) {                                                    \
    const type other_ = __shfl_xor_sync(0xffffffffu, value, 16 >> step_); \
    value = combine(value, other_);                                       \
  }
#else
#define ACROSS_LANES(type, value, combine, exchange)                                       \
  {                                                                                        \
    exchange[LANE] = value;                                                                \
    SYNC();                                                                                \
    if (LANE < 16) {                                                                       \
      for (int l_ = LANE + 16; l_ < LANES; l_ += 16) value = combine(value, exchange[l_]); \
      exchange[LANE] = value;                                                              \
    }                                                                                      \
    SYNC();                                                                                \
    value = exchange[0];                                                                   \
    for (int l_ = 1; l_ < 16; ++l_) value = combine(value, exchange[l_]);                  \
    SYNC();                                                                                \
  }
#endif

// Runs the statement after it for this lane's packs of a row, with `i` the first index of each.
#define FOR_EACH_PACK(i, length) for (int i = LANE * PACK; i < (length); i += LANES * PACK)
