// y [rows, columns] = x [rows, depth] times weights [depth, columns], for each of a batch.
//
// With CONVOLUTION, a row of x is gathered from the window of one output pixel, and the batch is
// the groups. With `splits` above 1, y takes that many partial sums, which the epilogue kernel
// adds.
#include "finish.cl"
#include "strided.cl"
#include "tile.cl"

KERNEL(product) {
  OPEN_PARAMETERS
  SHARED float x_tile[TILE_DEPTH][BLOCK * ROW_BLOCKS + SKEW] ALIGNED(16);
  SHARED float weights_tile[TILE_DEPTH][BLOCK * COLUMN_BLOCKS] ALIGNED(16);

  LOCATE(tile, 4, GROUP, tiles);
  const int matrix = tile[0];
  const int split = tile[1];
  const int first_row = tile[2] * BLOCK * ROW_BLOCKS;
  const int first_column = tile[3] * BLOCK * COLUMN_BLOCKS;
  const int begin = min(depth, split * split_depth);
  const int end = min(depth, begin + split_depth);
  LOCATE(place, RANK, matrix, batch_sizes);
  const int x_start = offset_of(RANK, place, x_batch_strides);
  const int weights_start = offset_of(RANK, place, weights_batch_strides);

  // Rows past the end repeat the last one, and their sums are dropped.
  int row_start[ROW_BLOCKS];
#ifdef CONVOLUTION
  int top[ROW_BLOCKS];
  int left[ROW_BLOCKS];
#endif
  UNROLLED(r, ROW_BLOCKS) {
    const int row = min(first_row + BLOCK * r + FETCH_ROW, rows - 1);
#ifdef CONVOLUTION
    const int line = row / output_size[1];
    top[r] = line % output_size[0] * strides[0] - padding[0];
    left[r] = row % output_size[1] * strides[1] - padding[1];
    row_start[r] = x_start + line / output_size[0] * input_size[0] * input_size[1] * channels;
#else
    row_start[r] = x_start + row * depth;
#endif
  }

  float sums[4 * ROW_BLOCKS][4 * COLUMN_BLOCKS];
  UNROLLED(r, 4 * ROW_BLOCKS)
    UNROLLED(c, 4 * COLUMN_BLOCKS) sums[r][c] = 0.0f;

  // Each turn fetches the next tile into registers while it multiplies the one before.
  for (int next = begin; next < end + TILE_DEPTH; next += TILE_DEPTH) {
    float x_next[ROW_BLOCKS][4];
    float weights_next[COLUMN_BLOCKS][4];
#ifdef CONVOLUTION
    UNROLLED(p, 4 / DEPTH_PACK) {
      const u32 k = next + FETCH_DEPTH + p * DEPTH_PACK;
      const u32 tap = k / group_channels;
      const int channel = k - tap * group_channels;
      const int down = tap / window[1] * dilations[0];
      const int across = tap % window[1] * dilations[1];
      UNROLLED(r, ROW_BLOCKS) {
        const u32 h = top[r] + down;
        const u32 w = left[r] + across;
        UNROLLED(e, DEPTH_PACK) x_next[r][p * DEPTH_PACK + e] = 0.0f;
        if (k < end && h < input_size[0] && w < input_size[1]) {
          const int at = row_start[r] + (h * input_size[1] + w) * channels + channel;
          LOAD_PACK(x, at, DEPTH_PACK, x_next[r] + p * DEPTH_PACK);
        }
      }
    }
#else
    UNROLLED(r, ROW_BLOCKS) {
      const int k = next + FETCH_DEPTH;
      FETCH4(x_next[r], x, row_start[r] + k, end - k, DEPTH_PACK);
    }
#endif
    UNROLLED(c, COLUMN_BLOCKS) {
      const int k = next + THREAD / 16;
      const int column = first_column + BLOCK * c + THREAD_COLUMN;
      FETCH4(weights_next[c], weights, weights_start + k * columns + column,
             k < end ? columns - column : 0, COLUMN_PACK);
    }

    if (next > begin) MULTIPLY_TILES(sums, x_tile, 0, ROW_BLOCKS, weights_tile, COLUMN_BLOCKS);
    SYNC();
    UNROLLED(r, ROW_BLOCKS) {
      UNROLLED(e, 4) x_tile[FETCH_DEPTH + e][BLOCK * r + FETCH_ROW] = x_next[r][e];
    }
    UNROLLED(c, COLUMN_BLOCKS) {
      WRITE4(weights_tile[THREAD / 16][BLOCK * c + THREAD_COLUMN], weights_next[c]);
    }
    SYNC();
  }

  const int y_start = matrix * y_batch_stride + split * rows * columns;
  UNROLLED(r, 4 * ROW_BLOCKS) {
    const int row = first_row + BLOCK * (r / 4) + THREAD_ROW + r % 4;
    UNROLLED(p, 4 * COLUMN_BLOCKS / COLUMN_PACK) {
      const int c = p * COLUMN_PACK;
      const int column = first_column + BLOCK * (c / 4) + THREAD_COLUMN + c % 4;
      if (row < rows && column < columns) {
        FINISH(y_start + row * y_row_stride + column, matrix * columns + column, COLUMN_PACK,
               sums[r] + c);
      }
    }
  }
}
