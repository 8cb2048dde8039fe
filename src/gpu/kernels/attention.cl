// Attention for BLOCK queries and BLOCK output channels of one head. Keys are taken BLOCK at a
// time, and the sums are rescaled whenever a row's largest score grows, so no score is stored.
#include "attention_operands.cl"
#include "strided.cl"
#include "tile.cl"

// Each tile is fetched into registers while the one before it is multiplied.
#define FETCH_QUERY_AND_KEY(d)                                     \
  FETCH4(four_q, q, q_start + (d), depth - (d)-FETCH_DEPTH, PACK); \
  FETCH4(four_kv, k, k_start + (d), depth - (d)-FETCH_DEPTH, PACK)

#define FETCH_VALUE(part)                                                                          \
  {                                                                                                \
    const int key = first_key + (part) + THREAD / 16;                                              \
    FETCH4(four_kv, v, ROW_START(v, key) + channel, key < keys ? value_depth - channel : 0, PACK); \
  }

KERNEL(attention) {
  OPEN_PARAMETERS
  SHARED float q_tile[TILE_DEPTH][BLOCK + SKEW] ALIGNED(16);
  SHARED float kv_tile[TILE_DEPTH][BLOCK + SKEW] ALIGNED(16);
  SHARED float weights[BLOCK][BLOCK + SKEW] ALIGNED(16);
  SHARED float exchange[16][BLOCK + SKEW] ALIGNED(16);

  LOCATE(tile, 4, GROUP, tiles);
  const int batch = tile[0];
  const int head = tile[1];
  const int first_query = tile[2] * BLOCK;
  const int channel = tile[3] * BLOCK + THREAD_COLUMN;

  float sums[4][4];
  float largest[4];
  float total[4];  // Of this thread's own keys.
  UNROLLED(r, 4) {
    UNROLLED(c, 4) sums[r][c] = 0.0f;
    largest[r] = -INFINITY;
    total[r] = 0.0f;
  }

  for (int first_key = 0; first_key < keys; first_key += BLOCK) {
    float scores[4][4];
    float four_q[4];
    float four_kv[4];
    float offsets[4][4];
    UNROLLED(r, 4)
      UNROLLED(c, 4) {
        scores[r][c] = 0.0f;
        offsets[r][c] = MASK_AT(first_query + THREAD_ROW + r, first_key + THREAD_COLUMN + c);
      }
    const int q_start = ROW_START(q, min(first_query + FETCH_ROW, queries - 1)) + FETCH_DEPTH;
    const int k_start = ROW_START(k, min(first_key + FETCH_ROW, keys - 1)) + FETCH_DEPTH;
    FETCH_QUERY_AND_KEY(0);
    for (int d = 0; d < depth; d += TILE_DEPTH) {
      SYNC();
      UNROLLED(e, 4) {
        q_tile[FETCH_DEPTH + e][FETCH_ROW] = four_q[e];
        kv_tile[FETCH_DEPTH + e][FETCH_ROW] = four_kv[e];
      }
      SYNC();
      FETCH_QUERY_AND_KEY(d + TILE_DEPTH);
      MULTIPLY_TILES(scores, q_tile, 0, 1, kv_tile, 1);
    }
    FETCH_VALUE(0);

    float peak[4];
    UNROLLED(r, 4) {
      peak[r] = largest[r];
      UNROLLED(c, 4) {
        scores[r][c] = SCORE(scores[r][c], offsets[r][c], first_key + THREAD_COLUMN + c);
        peak[r] = fmax(peak[r], scores[r][c]);
      }
    }
    WRITE4(exchange[THREAD % 16][THREAD_ROW], peak);
    SYNC();
    UNROLLED(other, 16) {
      READ4(four_q, exchange[other][THREAD_ROW]);
      UNROLLED(r, 4) peak[r] = fmax(peak[r], four_q[r]);
    }
    UNROLLED(r, 4) {
      const float decay = exp(largest[r] - shift_for(peak[r]));
      largest[r] = peak[r];
      total[r] *= decay;
      UNROLLED(c, 4) sums[r][c] *= for_sums(decay);
    }
    UNROLLED(c, 4) {
      UNROLLED(r, 4) {
        four_q[r] = exp(scores[r][c] - shift_for(peak[r]));
        total[r] += four_q[r];
        four_q[r] = for_sums(four_q[r]);
      }
      WRITE4(weights[THREAD_COLUMN + c][THREAD_ROW], four_q);
    }

    for (int part = 0; part < BLOCK; part += TILE_DEPTH) {
      SYNC();
      WRITE4(kv_tile[THREAD / 16][THREAD_COLUMN], four_kv);
      SYNC();
      if (part + TILE_DEPTH < BLOCK) FETCH_VALUE(part + TILE_DEPTH);
      MULTIPLY_TILES(sums, weights, part, 1, kv_tile, 1);
    }
  }

  WRITE4(exchange[THREAD % 16][THREAD_ROW], total);
  SYNC();
  UNROLLED(r, 4) {
    float whole = 0.0f;
    UNROLLED(other, 16) whole += exchange[other][THREAD_ROW + r];
    UNROLLED(c, 4) sums[r][c] *= factor_for(whole);
    const int query = first_query + THREAD_ROW + r;
    UNROLLED(p, 4 / PACK) {
      if (query < queries && channel + p * PACK < value_depth) {
        STORE_PACK(y, Y_START(query) + channel + p * PACK, PACK, sums[r] + p * PACK);
      }
    }
  }
}
