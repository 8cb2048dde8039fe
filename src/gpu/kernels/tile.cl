// The inner step of a tiled product, for 256 threads as 16 by 16. Each thread owns blocks of four
// by four sums, 64 rows or columns apart, so that it reads its operands four at a time.

#define TILE_DEPTH 16
#define BLOCK 64
#define THREAD_ROW (THREAD / 16 * 4)
#define THREAD_COLUMN (THREAD % 16 * 4)

// A tile that is written across its rows is padded by this much, to spread them over the banks.
#define SKEW 4

// Which four elements of a [BLOCK, TILE_DEPTH] tile a thread fetches.
#define FETCH_ROW (THREAD / 4)
#define FETCH_DEPTH (THREAD % 4 * 4)

#define READ4(values, place)            \
  {                                     \
    const float4 four = SHARED4(place); \
    (values)[0] = four.x;               \
    (values)[1] = four.y;               \
    (values)[2] = four.z;               \
    (values)[3] = four.w;               \
  }

#define WRITE4(place, values) \
  {                           \
    float4 four;              \
    four.x = (values)[0];     \
    four.y = (values)[1];     \
    four.z = (values)[2];     \
    four.w = (values)[3];     \
    SHARED4(place) = four;    \
  }

// sums += left' right, over TILE_DEPTH rows of each, starting at `first` in `left`.
#define MULTIPLY_TILES(sums, left, first, row_blocks, right, column_blocks)                   \
  UNROLLED(k_, TILE_DEPTH) {                                                                  \
    float a_[4 * (row_blocks)];                                                               \
    float b_[4 * (column_blocks)];                                                            \
    UNROLLED(r_, row_blocks) READ4(a_ + 4 * r_, left[(first) + k_][BLOCK * r_ + THREAD_ROW]); \
    UNROLLED(c_, column_blocks) READ4(b_ + 4 * c_, right[k_][BLOCK * c_ + THREAD_COLUMN]);    \
    UNROLLED(r_, 4 * (row_blocks)) {                                                          \
      UNROLLED(c_, 4 * (column_blocks)) {                                                     \
        sums[r_][c_] = fma(a_[r_], b_[c_], sums[r_][c_]);                                     \
      }                                                                                       \
    }                                                                                         \
  }

// Four neighbours from `at` on, of which only the first `valid` exist; the rest are zero. A `pack`
// of 4 promises that `at` and `valid` are multiples of it.
#define FETCH4(values, x, at, valid, pack)                                                     \
  UNROLLED(p_, 4 / (pack)) {                                                                   \
    UNROLLED(z_, pack) {                                                                       \
      (values)[p_ * (pack) + z_] = 0.0f;                                                       \
    }                                                                                          \
    if (p_ * (pack) < (valid)) LOAD_PACK(x, (at) + p_ * (pack), pack, (values) + p_ * (pack)); \
  }
