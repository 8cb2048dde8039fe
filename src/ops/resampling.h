// How Resize reads one axis of its input.
#pragma once

#include "graph/step.h"

namespace sprat::ops {

// An axis of `from` elements stretched by numerator / denominator and cut to `to`. Where the scale
// is a ratio of sizes, keeping it as one puts coordinates exactly on the ties that they should hit.
struct Stretch {
  int64_t from;
  int64_t to;
  double numerator;
  double denominator;

  bool changes() const { return from != to || numerator != denominator; }
};

// One for each axis of a Resize.
std::vector<Stretch> stretches_of(const Site& site);

// Output i is the sum over k < taps of weights[i][k] * input[indices[i][k]].
struct Filter {
  int64_t taps;
  Tensor indices;
  Tensor weights;
};

class Resampling {
 public:
  // A model error if an attribute has a value that is not supported.
  explicit Resampling(const Attributes& attributes);

  bool is_nearest() const { return mode_ == Mode::kNearest; }
  int64_t nearest(const Stretch& stretch, int64_t index) const;
  Filter filter(const Stretch& stretch, const Allocator& allocator) const;

 private:
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Mapping { kHalfPixel, kSymmetric, kPytorchHalfPixel, kAlignCorners, kAsymmetric };

  // The last is the reader's name for the rounding before opset 11: up if the axis shrinks.
  enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kFloorOrCeil };

  double coordinate(const Stretch& stretch, int64_t index) const;
  double weight(double distance) const;

  Mode mode_;
  Mapping mapping_;
  Rounding rounding_;
  double cubic_a_;
  bool antialias_;
  bool exclude_outside_;
};

}  // namespace sprat::ops
