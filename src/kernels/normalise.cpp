// Softmax and layer normalisation.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalise.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {

void softmax(const float* x, int64_t rows, int64_t columns, float* y) {
  for (; rows > 0; --rows, x += columns, y += columns) {
    const Vector largest = largest_along(
        columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA { return lanes.load(x + i); });
    scale_row(y, columns, exponentiate(x, columns, largest, y));
  }
}

void layer_norm(const float* x, int64_t rows, int64_t columns, const float* scale,
                const float* bias, float epsilon, float* y) {
  const double share = 1.0 / static_cast<double>(columns);
  for (; rows > 0; --rows, x += columns, y += columns) {
    // Measured from its first element, a row loses no digits to a large common offset, and a
    // constant row is exactly zero.
    const Vector origin = splat(x[0]);
    const double sum = sum_along(
        columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA { return lanes.load(x + i) - origin; });
    const Vector mean = splat(static_cast<float>(sum * share));
    const double squares = sum_along(columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector centred = lanes.load(x + i) - origin - mean;
      lanes.store(centred, y + i);
      return centred * centred;
    });
    const Vector factor = splat(1 / std::sqrt(static_cast<float>(squares * share) + epsilon));
    for_vectors(columns, [&](auto lanes, int64_t i) SPRAT_LAMBDA {
      const Vector shift = bias != nullptr ? lanes.load(bias + i) : zeros();
      lanes.store(hn::MulAdd(lanes.load(y + i) * factor, lanes.load(scale + i), shift), y + i);
    });
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
