// The attention kernel on NVIDIA's tensor cores, for float16 heads of DEPTH channels: a multiple of
// 16. CUDA only. Each of four warps takes 16 queries; sums are float32.
//
// In PTX's m16n8k16 fragments, lane 4 * g + t holds columns 2t and 2t + 1 of rows g and g + 8.
#include "attention_operands.cl"
#include "strided.cl"

#define BLOCK 64
#define SKEW 8  // Halves of padding that put a tile's rows on different banks.

// sums [16, 8] += a [16, 16] times b [16, 8]
FUNCTION void multiply_add(float* sums, const u32* a, const u32* b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  UNROLLED(part, 2) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * part]), "r"(a[2 * part + 1]), "r"(b[part]));
  }
#endif
}

// Four 8 by 8 matrices from shared memory. Lane 8 * m + r gives the address of matrix m's row r.
#define LOAD_MATRICES(manner, fragments, row)                                                   \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" manner ".shared.b16 {%0, %1, %2, %3}, [%4];"     \
               : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3]) \
               : "r"((u32)__cvta_generic_to_shared(&(row)))                                     \
               : "memory")

// Starts to copy eight halves into shared memory, or else to zero them.
FUNCTION void request(f16* target, const f16* source, bool exists) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"((u32)__cvta_generic_to_shared(target)), "l"(source), "r"(exists ? 16 : 0)
               : "memory");
#else
  *(uint4*)target = exists ? *(const uint4*)source : uint4{};
#endif
}

#define REQUEST_TILE(tile, x, first)                                              \
  UNROLLED(turn, BLOCK * DEPTH / 8 / THREADS) {                                   \
    const int row = (turn * THREADS + THREAD) / (DEPTH / 8);                      \
    const int d = (turn * THREADS + THREAD) % (DEPTH / 8) * 8;                    \
    const int key = (first) + row;                                                \
    request(&tile[row][d], x + ROW_START(x, min(key, keys - 1)) + d, key < keys); \
  }

#if __CUDA_ARCH__ >= 800
#define AWAIT_TILE()                               \
  asm volatile("cp.async.wait_all;" ::: "memory"); \
  SYNC()
#else
#define AWAIT_TILE() SYNC()
#endif

FUNCTION u32 pair_of(float low, float high) { return put_f16(low) | (u32)put_f16(high) << 16; }

#define ACROSS_ROW(value, combine) \
  UNROLLED(step, 2) value = combine(value, __shfl_xor_sync(0xffffffffu, value, 1 << step))

FUNCTION float plus(float a, float b) { return a + b; }

KERNEL(tensor_attention) {
  OPEN_PARAMETERS
  SHARED f16 k_tile[BLOCK][DEPTH + SKEW] ALIGNED(16);
  SHARED f16 v_tile[BLOCK][DEPTH + SKEW] ALIGNED(16);

  LOCATE(tile, 3, GROUP, tiles);
  const int batch = tile[0];
  const int head = tile[1];
  const int lane = THREAD % 32;
  const int first_query = tile[2] * BLOCK + THREAD / 32 * 16 + lane / 4;
  const int column = lane % 4 * 2;

  REQUEST_TILE(k_tile, k, 0);
  u32 q_fragments[DEPTH / 16][4];
  UNROLLED(d, DEPTH / 16)
    UNROLLED(i, 4) {
      const int query = min(first_query + i % 2 * 8, queries - 1);
      q_fragments[d][i] = *(const u32*)(q + ROW_START(q, query) + 16 * d + i / 2 * 8 + column);
    }

  float sums[DEPTH / 8][4] = {};
  float largest[2] = {-INFINITY, -INFINITY};
  float total[2] = {};
  for (int first_key = 0; first_key < keys; first_key += BLOCK) {
    // The values arrive while the keys are multiplied, and the next keys while the values are.
    float offsets[BLOCK / 8][4];
    UNROLLED(n, BLOCK / 8)
      UNROLLED(i, 4) {
        offsets[n][i] = MASK_AT(first_query + i / 2 * 8, first_key + 8 * n + column + i % 2);
      }
    AWAIT_TILE();
    REQUEST_TILE(v_tile, v, first_key);

    float scores[BLOCK / 8][4] = {};
    u32 b[4];
    UNROLLED(d, DEPTH / 16)
      UNROLLED(n, BLOCK / 16) {
        LOAD_MATRICES("", b, k_tile[16 * n + lane / 16 * 8 + lane % 8][16 * d + lane / 8 % 2 * 8]);
        multiply_add(scores[2 * n], q_fragments[d], b);
        multiply_add(scores[2 * n + 1], q_fragments[d], b + 2);
      }

    AWAIT_TILE();
    if (first_key + BLOCK < keys) REQUEST_TILE(k_tile, k, first_key + BLOCK);

    UNROLLED(r, 2) {
      float peak = largest[r];
      UNROLLED(n, BLOCK / 8)
        UNROLLED(c, 2) {
          float& score = scores[n][2 * r + c];
          score = SCORE(score, offsets[n][2 * r + c], first_key + 8 * n + column + c);
          peak = fmax(peak, score);
        }
      ACROSS_ROW(peak, fmax);
      const float shift = shift_for(peak);
      const float decay = __expf(largest[r] - shift);
      largest[r] = peak;
      total[r] *= decay;
      UNROLLED(d, DEPTH / 8)
        UNROLLED(c, 2) sums[d][2 * r + c] *= for_sums(decay);
      UNROLLED(n, BLOCK / 8)
        UNROLLED(c, 2) {
          float& score = scores[n][2 * r + c];
          score = __expf(score - shift);
          total[r] += score;
          score = for_sums(score);
        }
    }

    UNROLLED(n, BLOCK / 16) {
      u32 weights[4];
      UNROLLED(i, 4) {
        const float* pair = scores[2 * n + i / 2] + i % 2 * 2;
        weights[i] = pair_of(pair[0], pair[1]);
      }
      UNROLLED(d, DEPTH / 16) {
        LOAD_MATRICES(".trans", b, v_tile[16 * n + lane % 16][16 * d + lane / 16 * 8]);
        multiply_add(sums[2 * d], weights, b);
        multiply_add(sums[2 * d + 1], weights, b + 2);
      }
    }
  }

  UNROLLED(r, 2) {
    ACROSS_ROW(total[r], plus);
    const int query = first_query + 8 * r;
    const float inverse = factor_for(total[r]);
    UNROLLED(d, DEPTH / 8) {
      const float pair[2] = {sums[d][2 * r] * inverse, sums[d][2 * r + 1] * inverse};
      if (query < queries) STORE_PACK(y, Y_START(query) + 8 * d + column, 2, pair);
    }
  }
}
