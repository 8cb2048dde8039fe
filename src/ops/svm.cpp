// Support vector machines, laid out as in libsvm.
#include <cmath>
#include <numeric>

#include "ops/cast.h"
#include "ops/pace.h"
#include "ops/post_transform.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/vocabulary.h"
#include "ops/whole.h"

namespace sprat::ops {
namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

void expect_fit(bool holds) {
  if (!holds) fail(Fault::kModel, "the lengths of its attributes do not fit together");
}

// The sum of term(a[i], b[i]), in four parts that the processor can work on at once.
template <class Term>
double sum_of(const float* a, const double* b, size_t count, const Term& term) {
  std::array<double, 4> sums{};
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (size_t k = 0; k < 4; ++k) sums[k] += term(a[i + k], b[i + k]);
  }
  for (; i < count; ++i) sums[0] += term(a[i], b[i]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double dot(const float* a, const double* b, size_t count) {
  return sum_of(a, b, count, std::multiplies<double>());
}

// The kernel function between a row and each of some vectors.
class Kernel {
 public:
  // With no support vectors the model is linear, and its `rows` of coefficients take their place.
  Kernel(const Attributes& attributes, int64_t supports, int64_t rows)
      : count_(supports > 0 ? supports : rows),
        vectors_(attributes.get<Floats>(supports > 0 ? "support_vectors" : "coefficients")),
        parameters_(attributes.get<Floats>("kernel_params", {})) {
    expect_fit(!vectors_.empty() && vectors_.size() % count_ == 0);
    parameters_.resize(3);
    if (supports > 0) {
      kind_ = choice<Kind>(attributes, "kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
    }
  }

  int64_t rows_in(const Tensor& x) const {
    if (x.dtype() == DType::kString) fail(Fault::kInput, "it takes numbers, not strings");
    const Shape& shape = x.shape();
    if (shape.empty() || shape.size() > 2 || static_cast<size_t>(shape.back()) != features()) {
      fail(Fault::kInput, "shape {} is not rows of {} features", to_string(shape), features());
    }
    return x.count() / shape.back();
  }

  // Calls body(row, values), which takes about `body_work`, for each row of the call's input.
  template <class Body>
  void each_row(const Call& call, int64_t body_work, const Body& body) const {
    const Tensor& x = call.tensor(0);
    const int64_t work = std::ssize(vectors_) + body_work;
    call.team.for_ranges(rows_in(x), (1 << 16) / work, [&](int64_t begin, int64_t end) {
      Doubles numbers(features());
      Doubles values(count_);
      Pace pace(call.team);
      for (int64_t row = begin; row < end; ++row) {
        cast_elements(x.dtype(), x.data() + row * features() * size_of(x.dtype()),
                      std::ssize(numbers), DType::kFloat64, numbers.data());
        for (size_t i = 0; i < count_; ++i) {
          values[i] = between(&vectors_[i * features()], numbers.data());
        }
        body(row, values);
        pace.spend(work);
      }
    });
  }

 private:
  enum class Kind { kLinear, kPolynomial, kRadial, kSigmoid };

  size_t features() const { return vectors_.size() / count_; }

  double between(const float* vector, const double* row) const {
    const double gamma = parameters_[0];
    if (kind_ == Kind::kRadial) {
      const auto square = [](double a, double b) { return (a - b) * (a - b); };
      return std::exp(-gamma * sum_of(vector, row, features(), square));
    }
    const double product = dot(vector, row, features());
    if (kind_ == Kind::kLinear) return product;
    const double shifted = gamma * product + parameters_[1];
    return kind_ == Kind::kSigmoid ? std::tanh(shifted) : std::pow(shifted, parameters_[2]);
  }

  size_t count_;
  Floats vectors_;
  Floats parameters_;
  Kind kind_ = Kind::kLinear;
};

Computation prepare_regressor(const Node& node) {
  const Attributes& attributes = node.attributes;
  const int64_t supports = attributes.get<int64_t>("n_supports", 0);
  const Floats weights = supports > 0 ? attributes.get<Floats>("coefficients") : Floats{1};
  const Floats rho = attributes.get<Floats>("rho");
  expect_fit(!rho.empty() && (supports <= 0 || std::ssize(weights) == supports));
  return {[=, kernel = Kernel(attributes, supports, 1), transform = post_transform_of(attributes),
           gives_sign = flag(attributes, "one_class")](const Call& call) -> std::vector<Datum> {
    const Tensor y(DType::kFloat32, {kernel.rows_in(call.tensor(0)), 1}, call.allocator, kResults);
    kernel.each_row(call, std::ssize(weights), [&](int64_t row, const Doubles& values) {
      float& score = y.data<float>()[row];
      score = static_cast<float>(dot(weights.data(), values.data(), values.size()) + rho[0]);
      if (gives_sign) score = score > 0 ? 1 : -1;
      apply(transform, {&score, 1});
    });
    return {y};
  }};
}

// Wu, Lin and Weng's second method. `wins[i * n + j]` is the chance of class i against class j.
// The stopping rule is libsvm's, so that the results are those of the trained model.
void couple(const Doubles& wins, std::span<float> probabilities) {
  const size_t n = probabilities.size();
  Doubles q(n * n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) {
      if (i == j) continue;
      q[i * n + i] += wins[j * n + i] * wins[j * n + i];
      q[i * n + j] = -wins[j * n + i] * wins[i * n + j];
    }
  }
  Doubles p(n, 1 / static_cast<double>(n));
  Doubles qp(n);
  for (size_t round = 0; round < std::max<size_t>(100, n); ++round) {
    for (size_t i = 0; i < n; ++i) qp[i] = std::inner_product(p.begin(), p.end(), &q[i * n], 0.0);
    const auto energy = [&] { return std::inner_product(p.begin(), p.end(), qp.begin(), 0.0); };
    const auto is_settled = [n, level = energy()](double x) {
      return std::abs(x - level) * static_cast<double>(n) < 0.005;
    };
    if (std::all_of(qp.begin(), qp.end(), is_settled)) break;
    for (size_t i = 0; i < n; ++i) {
      const double change = (energy() - qp[i]) / q[i * n + i];
      p[i] += change;
      // q is symmetric, so its row keeps q p up to date.
      for (size_t j = 0; j < n; ++j) {
        p[j] /= 1 + change;
        qp[j] = (qp[j] + change * q[i * n + j]) / (1 + change);
      }
    }
  }
  std::copy(p.begin(), p.end(), probabilities.begin());
}

class Classifier {
 public:
  explicit Classifier(const Node& node)
      : labels_(class_labels(node)),
        starts_(starts_of(node.attributes.get<Ints>("vectors_per_class", {}))),
        kernel_(node.attributes, starts_.back(), labels_.count()),
        coefficients_(node.attributes.get<Floats>("coefficients")),
        rho_(node.attributes.get<Floats>("rho")),
        slopes_(node.attributes.get<Floats>("prob_a", {})),
        offsets_(node.attributes.get<Floats>("prob_b", {})),
        transform_(post_transform_of(node.attributes)) {
    const int64_t classes = labels_.count();
    expect_fit(classes >= 2 && !rho_.empty());
    if (is_linear()) return;
    expect_fit(std::ssize(starts_) == classes + 1 &&
               std::ssize(coefficients_) == checked_mul(starts_.back(), classes - 1) &&
               std::ssize(rho_) == classes * (classes - 1) / 2 &&
               slopes_.size() == offsets_.size() &&
               (slopes_.empty() || slopes_.size() == rho_.size()));
  }

  std::vector<Datum> operator()(const Call& call) const {
    const int64_t rows = kernel_.rows_in(call.tensor(0));
    const bool scores_pairs = !is_linear() && slopes_.empty() && labels_.count() > 2;
    const int64_t width = scores_pairs ? std::ssize(rho_) : labels_.count();
    const Tensor scores(DType::kFloat32, {rows, width}, call.allocator, kResults);
    Ints winners(rows);
    const int64_t work = std::ssize(coefficients_) + std::ssize(rho_);
    kernel_.each_row(call, work, [&](int64_t row, const Doubles& values) {
      const std::span<float> own = scores.elements<float>().subspan(row * width, width);
      winners[row] = is_linear() ? score_classes(values, own) : vote(values, own);
      apply(transform_, own);
    });
    return {elements_at(labels_, winners, {rows}, labels_, call.allocator), scores};
  }

 private:
  static Ints starts_of(const Ints& counts) {
    Ints starts{0};
    for (const int64_t count : counts) {
      expect_fit(count >= 0);
      starts.push_back(checked_add(starts.back(), count));
    }
    return starts;
  }

  bool is_linear() const { return starts_.back() == 0; }

  int64_t score_classes(const Doubles& values, std::span<float> scores) const {
    for (size_t i = 0; i < values.size(); ++i) scores[i] = static_cast<float>(values[i] + rho_[0]);
    return std::max_element(scores.begin(), scores.end()) - scores.begin();
  }

  // Each pair of classes has a machine, and the class that wins most often is the label.
  int64_t vote(const Doubles& values, std::span<float> scores) const {
    const int64_t classes = labels_.count();
    const auto share = [&](int64_t own, int64_t row) {
      return dot(coefficients_.data() + row * starts_.back() + starts_[own],
                 values.data() + starts_[own], starts_[own + 1] - starts_[own]);
    };
    Ints votes(classes);
    Doubles wins(slopes_.empty() ? 0 : classes * classes);
    for (int64_t i = 0, pair = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, ++pair) {
        const double margin = share(i, j - 1) + share(j, i) + rho_[pair];
        ++votes[margin > 0 ? i : j];
        if (slopes_.empty()) {
          scores[pair] = static_cast<float>(margin);
          continue;
        }
        const double chance = 1 / (1 + std::exp(margin * slopes_[pair] + offsets_[pair]));
        wins[i * classes + j] = std::clamp(chance, 1e-7, 1 - 1e-7);
        wins[j * classes + i] = 1 - wins[i * classes + j];
      }
    }
    if (!slopes_.empty()) {
      couple(wins, scores);
    } else if (classes == 2) {
      scores[1] = std::exchange(scores[0], -scores[0]);
    }
    return std::max_element(votes.begin(), votes.end()) - votes.begin();
  }

  Tensor labels_;
  Ints starts_;  // Of each class's support vectors, and their end.
  Kernel kernel_;
  Floats coefficients_;
  Floats rho_;
  Floats slopes_;
  Floats offsets_;
  PostTransform transform_;
};

constexpr std::array kOperators{
    Operator{.domain = kMlDomain,
             .name = "SVMClassifier",
             .outputs = {1, 2},
             .attributes = "classlabels_ints classlabels_strings coefficients kernel_params "
                           "kernel_type post_transform prob_a prob_b rho support_vectors "
                           "vectors_per_class",
             .prepare = [](const Node& node) { return Computation{Classifier(node)}; },
             .result_type = classifier_type},
    Operator{.domain = kMlDomain,
             .name = "SVMRegressor",
             .attributes = "coefficients kernel_params kernel_type n_supports one_class "
                           "post_transform rho support_vectors",
             .prepare = prepare_regressor,
             .result_type = type_is<DType::kFloat32>},
};

}  // namespace

std::span<const Operator> svm_operators() { return kOperators; }

}  // namespace sprat::ops
