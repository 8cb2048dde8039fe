// Operators that go along one axis in order.
#include "ops/lanes.h"
#include "ops/ordering.h"
#include "ops/reducers.h"
#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void infer_arg_extreme(Node& node) {
  const Value& x = *node.input(0);
  expect_type<NumberTypes>(x);
  const int64_t axis = settle_axis(node, 0);
  if (x.shape[axis] < 1) {
    fail(Fault::kInput, "axis {} of shape {} has nothing to pick from", axis, to_string(x.shape));
  }
  Dims shape = x.shape;
  shape[axis] = 1;
  if (!flag(node.attributes, "keepdims", true)) shape.erase(shape.begin() + axis);
  node.output()->set_type(DType::kInt64, std::move(shape));
}

// NaN beats every number, as in NumPy.
template <class T>
bool beats(T a, T b, bool seeks_max) {
  return !is_nan(b) && (is_nan(a) || (seeks_max ? a > b : a < b));
}

Step bind_arg_extreme(const Site& site) {
  const Lanes lanes(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  const bool seeks_max = site.node().is("ArgMax");
  const bool takes_last = flag(site.attributes(), "select_last_index");
  return NumberTypes::dispatch(site.input_dtype(0), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      lanes.for_each(frame.team, [&](int64_t lane, int64_t start) {
        const T* x = frame.input<T>(0) + start;
        int64_t best = 0;
        T held = x[0];
        for (int64_t i = 1; (i = next_rival(x, i, lanes, held, seeks_max)) < lanes.length; ++i) {
          const T next = x[i * lanes.inner];
          if (takes_last ? beats(held, next, seeks_max) : !beats(next, held, seeks_max)) continue;
          best = i;
          held = next;
        }
        frame.output<int64_t>()[lane] = best;
      });
    }};
  });
}

void infer_running(Node& node) {
  same_as_input<WideTypes>(node);
  expect_one_element(node.input(1));
  node.attributes.set("axis", listed_axes(node.input(1), node.input(0)->rank(), 1).front());
}

void infer_running_log_sum(Node& node) {
  same_as_input<FloatTypes>(node);
  settle_axis(node, 0);
}

// Neighbouring lanes go together, so that memory is read in order.
template <class T, class Reducer>
struct Running {
  static constexpr int64_t kStrip = 1024;

  Lanes lanes;
  bool exclusive;
  bool reverse;

  void operator()(const Frame& frame) const {
    constexpr int64_t kGrain = 1 << 14;
    const int64_t strips = divide_up(lanes.inner, kStrip);
    const int64_t grain = kGrain / (lanes.length * std::min(kStrip, lanes.inner));
    frame.team.for_ranges(lanes.outer * strips, grain, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t left = strip % strips * kStrip;
        const int64_t row = strip / strips * lanes.length + (reverse ? lanes.length - 1 : 0);
        const T* x = frame.input<T>(0) + row * lanes.inner + left;
        T* y = frame.output<T>() + row * lanes.inner + left;
        lanes.inner == 1 ? run<1>(x, 1, y)
                         : run<kStrip>(x, std::min(kStrip, lanes.inner - left), y);
      }
    });
  }

  template <int64_t kMost>
  void run(const T* x, int64_t width, T* y) const {
    std::array<Reducer, kMost> reducers;
    const int64_t step = reverse ? -lanes.inner : lanes.inner;
    const int64_t steps = lanes.length - (exclusive ? 1 : 0);
    if (exclusive) std::fill_n(std::exchange(y, y + step), width, Reducer{}.result(0));
    for (int64_t i = 1; i <= steps; ++i, x += step, y += step) {
      for (int64_t j = 0; j < (kMost == 1 ? 1 : width); ++j) {
        reducers[j].add(x[j]);
        y[j] = reducers[j].result(i);
      }
    }
  }
};

template <template <class> class Reducer, class Allowed = WideTypes>
Step bind_running(const Site& site) {
  const Lanes lanes(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  const bool exclusive = flag(site.attributes(), "exclusive");
  const bool reverse = flag(site.attributes(), "reverse");
  return Allowed::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{Running<T, Reducer<T>>{lanes, exclusive, reverse}};
  });
}

constexpr Operator arg_extreme(std::string_view name) {
  return {.name = name,
          .attributes = "axis keepdims select_last_index",
          .infer = infer_arg_extreme,
          .bind = bind_arg_extreme,
          .result_type = type_is<DType::kInt64>};
}

constexpr std::array kOperators{
    arg_extreme("ArgMax"),
    arg_extreme("ArgMin"),
    Operator{.name = "CumSum",
             .inputs = {2, 2},
             .attributes = "exclusive reverse",
             .infer = infer_running,
             .bind = bind_running<reducers::Sum>},
    Operator{.name = "CumProd",
             .inputs = {2, 2},
             .attributes = "exclusive reverse",
             .infer = infer_running,
             .bind = bind_running<reducers::Product>},
    Operator{.name = "LogCumSumExp",
             .attributes = "axis",
             .infer = infer_running_log_sum,
             .bind = bind_running<reducers::LogSumExp, FloatTypes>},
};

}  // namespace

std::span<const Operator> scan_operators() { return kOperators; }

}  // namespace sprat::ops
