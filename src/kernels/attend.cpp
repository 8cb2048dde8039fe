// Attention for one head, a few queries at a time, so that the scores never leave the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attend.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Turns a row of products into weights, and returns what they must still be scaled by. The row has
// room for whole vectors.
HWY_INLINE float weigh(float* row, int64_t keys, float scale, const float* mask, bool replaces) {
  const Vector lowest = splat(-std::numeric_limits<float>::infinity());
  const Vector largest = largest_along(keys, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
    Vector score = Whole::load(row + i) * splat(scale);
    if (mask != nullptr) {
      const Vector term = lanes.load(mask + i);
      score = replaces ? hn::IfThenElse(hn::Eq(term, zeros()), score, term) : score + term;
    }
    Whole::store(lanes.keep(score, lowest), row + i);
    return score;
  });
  return exponentiate(row, round_up(keys, kLanes), largest, row);
}

// The row has room for whole vectors.
HWY_NOINLINE void squash(float* row, int64_t keys, float scale, float cap) {
  for (int64_t i = 0; i < keys; i += kLanes) {
    Whole::store(tanh(Whole::load(row + i) * splat(scale) / splat(cap)), row + i);
  }
}

}  // namespace

void attend(const AttentionHead& head, float* scratch) {
  const int64_t keys = head.k.rows;
  const int64_t depth = head.k.columns;
  const int64_t stride = round_up(keys, kPanel);
  float* key_panels = scratch;
  float* scores = key_panels + depth * stride;
  float* value_panels = scores + kAttentionRows * stride;
  if (!head.is_packed) {
    pack({head.k.data, depth, keys, 1, head.k.row_stride}, key_panels);
    pack(head.v, value_panels);
  }
  const bool is_capped = head.cap > 0;

  for (int64_t first = 0; first < head.q.rows; first += kAttentionRows) {
    const int64_t rows = std::min(kAttentionRows, head.q.rows - first);
    multiply({head.q.data + first * head.q.row_stride, head.q.row_stride, key_panels, scores,
              stride, rows, depth, round_up(keys, kLanes)});
    std::array<float, kAttentionRows> factors;
    for (int64_t row = 0; row < rows; ++row) {
      const float* mask =
          head.mask != nullptr ? head.mask + (first + row) * head.mask_stride : nullptr;
      if (is_capped) squash(scores + row * stride, keys, head.scale, head.cap);
      factors[row] = weigh(scores + row * stride, keys, is_capped ? head.cap : head.scale, mask,
                           head.mask_replaces);
      if (head.zeroes_nan_rows && std::isnan(factors[row])) {
        std::fill_n(scores + row * stride, keys, 0.0F);
        factors[row] = 1;
      }
    }
    float* output = head.output + first * head.output_stride;
    multiply({scores,
              stride,
              value_panels,
              output,
              head.output_stride,
              rows,
              keys,
              head.v.columns,
              {},
              /*is_scratch=*/true});
    for (int64_t row = 0; row < rows; ++row) {
      scale_row(output + row * head.output_stride, head.v.columns, factors[row]);
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
