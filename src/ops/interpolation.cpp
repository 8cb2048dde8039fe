#include "ops/interpolation.h"

#include <algorithm>

#include "ops/lanes.h"
#include "ops/numbers.h"
#include "ops/remap.h"
#include "ops/resampling.h"

namespace sprat::ops {
namespace {

// Output elements that are worth handing to another thread.
constexpr int64_t kGrain = 1 << 13;

// The interpolation of one axis. Taps with no weight are skipped, so that an infinity under one
// does not make a NaN.
template <class T>
class Pass {
 public:
  Pass(const Lanes& input, const Filter& filter, const Allocator& allocator)
      : input_(input),
        length_(filter.weights.shape()[0]),
        taps_(filter.taps),
        indices_(filter.indices),
        weights_(kDTypeOf<T>, filter.weights.shape(), allocator, "a table of weights") {
    std::copy_n(filter.weights.data<double>(), weights_.count(), weights_.data<T>());
  }

  void run(Team& team, const T* x, T* y) const {
    const int64_t inner = input_.inner;
    team.for_ranges(input_.outer * length_, kGrain / inner, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin / length_; block * length_ < end; ++block) {
        const int64_t from = std::max<int64_t>(begin - block * length_, 0);
        const int64_t to = std::min(end - block * length_, length_);
        const T* source = x + block * input_.length * inner;
        T* target = y + block * length_ * inner;
        inner == 1 ? mix_elements(from, to, source, target) : mix_rows(from, to, source, target);
      }
    });
  }

 private:
  void mix_elements(int64_t from, int64_t to, const T* x, T* y) const {
    const int64_t* index = indices_.data<int64_t>() + from * taps_;
    const T* weight = weights_.data<T>() + from * taps_;
    const auto term = [&](int k) { return weight[k] != 0 ? weight[k] * x[index[k]] : 0; };
    if (taps_ == 2) {
      for (int64_t i = from; i < to; ++i, index += 2, weight += 2) {
        const T sum = weight[0] * x[index[0]] + weight[1] * x[index[1]];
        y[i] = std::isnan(sum) ? term(0) + term(1) : sum;
      }
      return;
    }
    for (int64_t i = from; i < to; ++i) {
      T sum = 0;
      for (int64_t k = 0; k < taps_; k += 2, index += 2, weight += 2) sum += term(0) + term(1);
      y[i] = sum;
    }
  }

  void mix_rows(int64_t from, int64_t to, const T* x, T* y) const {
    const int64_t inner = input_.inner;
    for (int64_t i = from; i < to; ++i) {
      T* sums = y + i * inner;
      for (int64_t k = i * taps_; k < (i + 1) * taps_; k += 2) {
        const T* weight = weights_.data<T>() + k;
        const T* first = x + indices_.data<int64_t>()[k] * inner;
        const T* second = x + indices_.data<int64_t>()[k + 1] * inner;
        const T a = weight[0];
        const T b = weight[1];
        if (k == i * taps_ && a != 0 && b != 0) {
          for (int64_t j = 0; j < inner; ++j) sums[j] = a * first[j] + b * second[j];
          continue;
        }
        if (k == i * taps_) std::fill_n(sums, inner, 0);
        for (int64_t j = 0; a != 0 && j < inner; ++j) sums[j] += a * first[j];
        for (int64_t j = 0; b != 0 && j < inner; ++j) sums[j] += b * second[j];
      }
    }
  }

  Lanes input_;
  int64_t length_;
  int64_t taps_;  // An even number.
  Tensor indices_;
  Tensor weights_;
};

// Later axes have shorter rows and are slower, so they get their turn when the tensor is smallest.
Ints axes_in_turn(const std::vector<Stretch>& stretches) {
  Ints shrinking;
  Ints growing;
  for (int64_t axis = 0; axis < std::ssize(stretches); ++axis) {
    const Stretch& stretch = stretches[axis];
    if (stretch.changes()) (stretch.to < stretch.from ? shrinking : growing).push_back(axis);
  }
  shrinking.insert(shrinking.end(), growing.rbegin(), growing.rend());
  return shrinking;
}

// One axis at a time, between the two halves of scratch space.
template <class T>
class Interpolation {
 public:
  explicit Interpolation(const Site& site) {
    const Resampling resampling(site.attributes());
    const std::vector<Stretch> stretches = stretches_of(site);
    Shape shape = site.input_shape(0);
    for (const int64_t axis : axes_in_turn(stretches)) {
      if (!passes_.empty()) half_ = std::max(half_, element_count(shape));
      passes_.emplace_back(Lanes(shape, axis), resampling.filter(stretches[axis], site.allocator()),
                           site.allocator());
      shape[axis] = stretches[axis].to;
    }
  }

  size_t scratch_bytes() const {
    return byte_size(kDTypeOf<T>, Shape{passes_.size() > 2 ? 2 : 1, half_});
  }

  void run(const Frame& frame, const T* x, T* output) const {
    for (size_t i = 0; i < passes_.size(); ++i) {
      T* y = i + 1 == passes_.size() ? output : reinterpret_cast<T*>(frame.scratch) + i % 2 * half_;
      passes_[i].run(frame.team, x, y);
      x = y;
    }
  }

 private:
  std::vector<Pass<T>> passes_;
  int64_t half_ = 0;
};

// Integers are interpolated as doubles, and then rounded.
Step bind_on_integers(const Site& site) {
  const Interpolation<double> interpolation(site);
  const DType dtype = site.output_dtype();
  const int64_t inputs = element_count(site.input_shape(0));
  const int64_t outputs = element_count(site.output_shape());
  const auto run = [=](const Frame& frame) {
    auto* x = reinterpret_cast<double*>(frame.scratch + interpolation.scratch_bytes());
    double* y = x + inputs;
    NumberTypes::dispatch(dtype, [&]<class T>(T) { std::copy_n(frame.input<T>(0), inputs, x); });
    interpolation.run(frame, x, y);
    NumberTypes::dispatch(dtype, [&]<class T>(T) {
      for (int64_t i = 0; i < outputs; ++i) frame.output<T>()[i] = convert<T>(std::nearbyint(y[i]));
    });
  };
  return {run, checked_add(interpolation.scratch_bytes(),
                           byte_size(DType::kFloat64, Shape{checked_add(inputs, outputs)}))};
}

}  // namespace

Step bind_interpolation(const Site& site) {
  if (axes_in_turn(stretches_of(site)).empty()) {
    return bind_remap(site, [](size_t /*axis*/, int64_t index) { return index; });
  }
  if (!FloatTypes::contains(site.output_dtype())) return bind_on_integers(site);
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    const Interpolation<T> interpolation(site);
    const auto run = [=](const Frame& frame) {
      interpolation.run(frame, frame.input<T>(0), frame.output<T>());
    };
    return Step{run, interpolation.scratch_bytes()};
  });
}

}  // namespace sprat::ops
