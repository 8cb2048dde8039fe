// A window that slides over x [batch, height, width, channels]. Each thread makes PACK neighbouring
// channels of one pixel of y [batch, height, width, filters].
#include "strided.cl"

// Declares `at`, `filter`, `image`, `top` and `left`.
#define LOCATE_PIXEL()                                                   \
  const int at = GLOBAL_THREAD * PACK;                                   \
  const int y_sizes[4] = {0, output_size[0], output_size[1], filters};   \
  LOCATE(pixel, 4, at, y_sizes);                                         \
  const int filter = pixel[3];                                           \
  const int image = pixel[0] * input_size[0] * input_size[1] * channels; \
  const int top = pixel[1] * strides[0] - padding[0];                    \
  const int left = pixel[2] * strides[1] - padding[1]

// Runs the statement after it for each tap, with its `tap` number and its place `h`, `w` in x.
#define FOR_EACH_TAP()                                                        \
  for (int tap = 0, i_ = 0, h = top; i_ < window[0]; ++i_, h += dilations[0]) \
    for (int j_ = 0, w = left; j_ < window[1]; ++j_, ++tap, w += dilations[1])

#define IS_INSIDE ((u32)h < (u32)input_size[0] && (u32)w < (u32)input_size[1])
#define TAP_START (image + (h * input_size[1] + w) * channels)
