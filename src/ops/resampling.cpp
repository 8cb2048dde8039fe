#include "ops/resampling.h"

#include <algorithm>

#include "ops/numbers.h"
#include "ops/rules.h"

namespace sprat::ops {

Resampling::Resampling(const Attributes& attributes)
    : mode_(choice<Mode>(attributes, "mode", {"nearest", "linear", "cubic"})),
      mapping_(choice<Mapping>(attributes, "coordinate_transformation_mode",
                               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                "align_corners", "asymmetric"})),
      rounding_(choice<Rounding>(
          attributes, "nearest_mode",
          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "floor_or_ceil"})),
      cubic_a_(attributes.get<float>("cubic_coeff_a", -0.75F)),
      antialias_(flag(attributes, "antialias")),
      exclude_outside_(flag(attributes, "exclude_outside")) {}

double Resampling::coordinate(const Stretch& stretch, int64_t index) const {
  const auto x = static_cast<double>(index);
  const auto from = static_cast<double>(stretch.from);
  const auto to = static_cast<double>(stretch.to);
  const auto unscaled = [&](double length) {
    return length * stretch.denominator / stretch.numerator;
  };
  const double half_pixel = unscaled(x + 0.5) - 0.5;
  switch (mapping_) {
    case Mapping::kHalfPixel: return half_pixel;
    case Mapping::kSymmetric: return (from - unscaled(to)) / 2 + half_pixel;
    case Mapping::kPytorchHalfPixel: return to > 1 ? half_pixel : 0;
    case Mapping::kAlignCorners: return to > 1 ? x * (from - 1) / (to - 1) : 0;
    case Mapping::kAsymmetric: break;
  }
  return unscaled(x);
}

int64_t Resampling::nearest(const Stretch& stretch, int64_t index) const {
  double x = coordinate(stretch, index);
  switch (rounding_) {
    case Rounding::kPreferFloor: x = std::ceil(x - 0.5); break;
    case Rounding::kPreferCeil: x = std::floor(x + 0.5); break;
    case Rounding::kFloor: x = std::floor(x); break;
    case Rounding::kCeil: x = std::ceil(x); break;
    case Rounding::kFloorOrCeil:
      x = stretch.numerator < stretch.denominator ? std::ceil(x) : std::floor(x);
      break;
  }
  return std::clamp<int64_t>(convert<int64_t>(x), 0, stretch.from - 1);
}

double Resampling::weight(double distance) const {
  const double x = std::abs(distance);
  if (mode_ == Mode::kLinear) return std::max(1 - x, 0.0);
  if (x <= 1) return ((cubic_a_ + 2) * x - (cubic_a_ + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * cubic_a_ : 0;
}

Filter Resampling::filter(const Stretch& stretch, const Allocator& allocator) const {
  // Against aliasing, the filter widens as the axis shrinks.
  const double widening = antialias_ ? std::max(stretch.denominator / stretch.numerator, 1.0) : 1;
  const auto reach = convert<int64_t>(std::ceil((mode_ == Mode::kLinear ? 1 : 2) * widening));
  const auto taps = checked_mul<int64_t>(reach, 2);
  const auto table = [&](DType dtype) {
    return Tensor(dtype, {stretch.to, taps}, allocator, "a table of weights");
  };
  Filter filter{taps, table(DType::kInt64), table(DType::kFloat64)};
  for (int64_t i = 0; i < stretch.to; ++i) {
    int64_t* indices = filter.indices.data<int64_t>() + i * taps;
    double* weights = filter.weights.data<double>() + i * taps;
    const double centre = coordinate(stretch, i);
    const int64_t first = convert<int64_t>(std::floor(centre)) - reach + 1;
    double total = 0;
    for (int64_t k = 0; k < taps; ++k) {
      indices[k] = std::clamp<int64_t>(first + k, 0, stretch.from - 1);
      const bool is_excluded = exclude_outside_ && indices[k] != first + k;
      weights[k] = is_excluded ? 0 : weight((static_cast<double>(first + k) - centre) / widening);
      total += weights[k];
    }
    for (int64_t k = 0; k < taps; ++k) weights[k] /= total;
  }
  return filter;
}

}  // namespace sprat::ops
