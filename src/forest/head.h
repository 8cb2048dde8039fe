// What a forest makes of its trees' sums: margins, predictions and labels.
#pragma once

#include <span>
#include <vector>

#include "core/tensor.h"

namespace sprat::forest {

enum class Link {
  kIdentity,
  kSigmoid,
  kExp,
  kNegatedExp,
  kSoftplus,
  kSignedSquare,
  kHinge,
  kSoftmax,
  kLargest,          // The place of the largest margin.
  kMeanAndVariance,  // Of two margins, the second is the logarithm of a standard deviation.
  kSorted,
  kRising,  // Each after the first is the one before, plus its own softplus and kLeastRise.
};

inline constexpr float kLeastRise = 1e-6F;

enum class Labelling {
  kNone,
  kThreshold,  // Each margin decides between two classes.
  kLargest,    // Each target has the class with the largest margin.
};

struct Head {
  // margin = sum / divisor + base, with one of each for every output.
  std::vector<double> divisors;
  std::vector<double> base;

  // The outputs are targets of equal length, of which the first so many are classes. Empty for one
  // target of all the outputs.
  std::vector<int64_t> class_counts;

  // prediction = link(margin * factor)
  Link link = Link::kIdentity;
  double factor = 1;

  // Whether the one prediction p is given as [1 - p, p].
  bool adds_complement = false;

  // Whether the prediction is a sequence, with a matrix for each target.
  bool lists_targets = false;

  DType dtype = DType::kFloat64;
  Shape margin_shape;  // Of one row.

  Labelling labelling = Labelling::kNone;
  double label_threshold = 0;  // A margin above it has the second class.
  Tensor classes;              // Those of every target in turn. If absent, a label is a place.

  // No divisors, no base, and a vector of margins unless there is only one.
  static Head of(int64_t outputs, DType dtype);

  int64_t outputs() const { return std::ssize(base); }
  int64_t targets() const { return std::max<int64_t>(std::ssize(class_counts), 1); }
  int64_t class_count(int64_t target) const {
    return class_counts.empty() ? outputs() : class_counts[target];
  }

  Shape prediction_shape() const;
  Shape label_shape() const;
  DType label_dtype() const;

  // These work on whole rows. A sum that no tree has added to is NaN if `may_be_unset`.
  void to_margins(std::span<double> sums, bool may_be_unset) const;
  void write_labels(std::span<const double> margins, std::byte* labels) const;
  void apply_link(std::span<double> margins) const;

  // Whether another order of adding one row's shares could make another class the largest.
  bool has_near_tie(std::span<const double> sums) const;
};

}  // namespace sprat::forest
