#include "ops/softmax.h"

#include "ops/lanes.h"
#include "ops/numbers.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

enum class Form : size_t { kPlain, kLog };

void infer_softmax(Node& node) {
  same_as_input<FloatTypes>(node);
  settle_axis(node, -1);
}

template <class T>
void softmax(Form form, const T* x, T* y, int64_t length, int64_t step) {
  const int64_t end = length * step;
  T most = kLowest<T>;
  for (int64_t i = 0; i < end; i += step) most = larger(most, x[i]);
  // The largest element's term is 1. Summing the others apart from it keeps a logarithm near zero
  // accurate.
  double ones = -1;
  double others = 0;
  for (int64_t i = 0; i < end; i += step) {
    y[i] = std::exp(x[i] - most);
    (y[i] == 1 ? ones : others) += y[i];
  }
  others += ones;
  const double log_sum = std::log1p(others);
  for (int64_t i = 0; i < end; i += step) {
    y[i] = static_cast<T>(form == Form::kLog ? x[i] - most - log_sum : y[i] / (1 + others));
  }
}

template <Form kForm, bool kFlattens>
Step bind_softmax(const Site& site) {
  const Shape shape = site.input_shape(0);
  const size_t axis = site.attributes().get<int64_t>("axis");
  const Lanes lanes(shape, axis, kFlattens ? shape.size() : axis + 1);
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[lanes](const Frame& frame) {
      lanes.for_each(frame.team, [&](int64_t /*lane*/, int64_t start) {
        softmax(kForm, frame.input<T>(0) + start, frame.output<T>() + start, lanes.length,
                lanes.inner);
      });
    }};
  });
}

template <Form kForm>
constexpr Operator current(std::string_view name) {
  return {.name = name,
          .attributes = "axis",
          .infer = infer_softmax,
          .bind = bind_softmax<kForm, false>};
}

// In the order of Form.
constexpr std::array kOperators{current<Form::kPlain>("Softmax"),
                                current<Form::kLog>("LogSoftmax")};

template <Form kForm>
void infer_flattening(Node& node) {
  infer_softmax(node);
  if (node.attributes.get<int64_t>("axis") + 1 == std::ssize(node.input(0)->shape)) {
    node.op = &kOperators[static_cast<size_t>(kForm)];
  }
}

template <Form kForm>
constexpr Operator flattening(std::string_view name) {
  return {.name = name, .infer = infer_flattening<kForm>, .bind = bind_softmax<kForm, true>};
}

constexpr Operator kOldSoftmax = flattening<Form::kPlain>("Softmax-11");
constexpr Operator kOldLogSoftmax = flattening<Form::kLog>("LogSoftmax-11");

}  // namespace

const Operator& flattening_form(const Operator& op) {
  return op.name == "Softmax" ? kOldSoftmax : kOldLogSoftmax;
}

std::span<const Operator> softmax_operators() { return kOperators; }

}  // namespace sprat::ops
