#include "forest/head.h"

#include <cmath>
#include <cstring>

namespace sprat::forest {
namespace {

int64_t place_of_largest(std::span<const double> margins) {
  return std::max_element(margins.begin(), margins.end()) - margins.begin();
}

void softmax(std::span<double> margins) {
  const double largest = margins[place_of_largest(margins)];
  double sum = 0;
  for (double& margin : margins) sum += margin = std::exp(margin - largest);
  for (double& margin : margins) margin /= sum;
}

double linked(Link link, double x) {
  switch (link) {
    case Link::kSigmoid: return 1 / (1 + std::exp(-x));
    case Link::kExp: return std::exp(x);
    case Link::kNegatedExp: return -std::exp(x);
    case Link::kSoftplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Link::kSignedSquare: return x * std::abs(x);
    case Link::kHinge: return x > 0 ? 1 : 0;
    default: return x;
  }
}

}  // namespace

Head Head::of(int64_t outputs, DType dtype) {
  return {.divisors = std::vector<double>(outputs, 1),
          .base = std::vector<double>(outputs),
          .dtype = dtype,
          .margin_shape = outputs == 1 ? Shape{} : Shape{outputs}};
}

Shape Head::prediction_shape() const {
  if (adds_complement) return {2};
  return link == Link::kLargest ? Shape{} : margin_shape;
}

Shape Head::label_shape() const {
  const int64_t count = labelling == Labelling::kThreshold ? outputs() : targets();
  return count == 1 ? Shape{} : Shape{count};
}

DType Head::label_dtype() const {
  return classes.dtype() == DType::kUndefined ? DType::kInt64 : classes.dtype();
}

void Head::to_margins(std::span<double> sums, bool may_be_unset) const {
  for (int64_t output = 0; output < outputs(); ++output) {
    for (size_t i = output; i < sums.size(); i += outputs()) {
      if (may_be_unset && std::isnan(sums[i])) sums[i] = 0;
      sums[i] = sums[i] / divisors[output] + base[output];
    }
  }
}

void Head::write_labels(std::span<const double> margins, std::byte* labels) const {
  const size_t size = size_of(label_dtype());
  const auto write = [&](int64_t first_class, int64_t place) {
    const bool is_place = classes.dtype() == DType::kUndefined;
    const void* label =
        is_place ? static_cast<const void*>(&place) : classes.data() + (first_class + place) * size;
    std::memcpy(labels, label, size);
    labels += size;
  };
  if (labelling == Labelling::kThreshold) {
    for (const double margin : margins) write(0, margin > label_threshold ? 1 : 0);
    return;
  }
  const int64_t length = outputs() / targets();
  for (size_t row = 0; row < margins.size(); row += outputs()) {
    for (int64_t target = 0, first_class = 0; target < targets(); ++target) {
      write(first_class,
            place_of_largest(margins.subspan(row + target * length, class_count(target))));
      first_class += class_count(target);
    }
  }
}

bool Head::has_near_tie(std::span<const double> sums) const {
  constexpr double kRounding = 1e-9;  // Of ten million trees.
  for (int64_t target = 0; target < targets(); ++target) {
    const auto own = sums.subspan(target * (outputs() / targets()), class_count(target));
    const double near = own[place_of_largest(own)] * (1 - kRounding);
    if (std::count_if(own.begin(), own.end(), [&](double sum) { return sum >= near; }) > 1) {
      return true;
    }
  }
  return false;
}

void Head::apply_link(std::span<double> margins) const {
  if (link == Link::kIdentity && factor == 1) return;
  const int64_t length = outputs() / targets();
  for (size_t row = 0; row < margins.size(); row += outputs()) {
    for (int64_t target = 0; target < targets(); ++target) {
      const std::span<double> x = margins.subspan(row + target * length, class_count(target));
      for (double& margin : x) margin = linked(link, margin * factor);
      if (link == Link::kSoftmax) softmax(x);
      if (link == Link::kLargest) x[0] = static_cast<double>(place_of_largest(x));
      if (link == Link::kMeanAndVariance) x[1] = std::exp(2 * x[1]);
      if (link == Link::kSorted) {
        std::sort(x.begin(), x.end(),
                  [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
      }
      for (size_t i = 1; link == Link::kRising && i < x.size(); ++i) {
        x[i] = x[i - 1] + kLeastRise + linked(Link::kSoftplus, x[i]);
      }
    }
  }
}

}  // namespace sprat::forest
