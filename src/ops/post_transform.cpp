#include "ops/post_transform.h"

#include <cmath>
#include <numbers>

#include "ops/rules.h"

namespace sprat::ops {
namespace {

// With `keeps_zeros`, a score of zero takes no part and stays zero.
template <class T>
void softmax(std::span<T> scores, bool keeps_zeros) {
  const auto takes_part = [&](T score) { return !keeps_zeros || score != 0; };
  T largest = -std::numeric_limits<T>::infinity();
  for (const T score : scores) {
    if (takes_part(score)) largest = std::max(largest, score);
  }
  double sum = 0;
  for (T& score : scores) {
    if (takes_part(score)) score = std::exp(score - largest);
    sum += score;
  }
  if (sum == 0) return;
  for (T& score : scores) score = static_cast<T>(score / sum);
}

// The inverse of the normal distribution function. Its logarithm is concave, so Newton's method on
// that converges from any start, and from this one within six steps.
double probit(double p) {
  if (p > 0.5) return -probit(1 - p);
  if (p == 0.5) return 0;
  double x = -std::sqrt(-2 * std::log(p));
  for (int step = 0; step < 6 && std::isfinite(x); ++step) {
    const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    x -= std::log(below / p) * below / density;
  }
  return x;
}

template <class T>
void transform_row(PostTransform transform, std::span<T> scores) {
  switch (transform) {
    case PostTransform::kNone: break;
    case PostTransform::kSoftmax: return softmax(scores, false);
    case PostTransform::kSoftmaxZero: return softmax(scores, true);
    case PostTransform::kLogistic:
      for (T& score : scores) score = 1 / (1 + std::exp(-score));
      break;
    case PostTransform::kProbit:
      for (T& score : scores) score = static_cast<T>(probit(score));
      break;
  }
}

}  // namespace

PostTransform post_transform_of(const Attributes& attributes) {
  return choice<PostTransform>(attributes, "post_transform",
                               {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

void apply(PostTransform transform, std::span<float> scores) { transform_row(transform, scores); }
void apply(PostTransform transform, std::span<double> scores) { transform_row(transform, scores); }

}  // namespace sprat::ops
