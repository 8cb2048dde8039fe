#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/numbers.h"
#include "ops/pace.h"
#include "ops/result_types.h"
#include "ops/rules.h"
#include "ops/sliding.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

using MaxPoolTypes = Types<float, double, int8_t, uint8_t>;

template <class Allowed>
void infer_pool(Node& node) {
  const Value& x = *node.input(0);
  expect_type<Allowed>(x);
  const Dims shape = settle_window(node, Ints(node.attributes.get<Ints>("kernel_shape")));
  node.output()->set_type(x.dtype, shape);
  if (node.output(1) != nullptr) node.output(1)->set_type(DType::kInt64, shape);
}

// A step that calls pool(frame, input plane's offset, the taps' offsets in it, output's offset).
template <class Pool>
Step bind_windows(const Site& site, Pool pool) {
  const Taps taps(site);
  const int64_t channels = site.input_shape(0)[1];
  const auto run_all = [=](const Frame& frame) {
    taps.for_each_run(frame, [&](const Taps::Run& run) {
      Pace pace(frame.team);
      for (int64_t plane = run.image * channels; plane < (run.image + 1) * channels; ++plane) {
        pace.spend(run.length * taps.count());
        for (int64_t i = 0; i < run.length; ++i) {
          pool(frame, plane * taps.input_plane(),
               std::span(run.offsets + i * taps.count(), taps.count()),
               plane * taps.output_plane() + run.first + i);
        }
      }
    });
  };
  return {run_all, taps.scratch_bytes()};
}

// The offset in a column-major plane of the element at `offset` in a row-major one.
int64_t column_major(int64_t offset, const Shape& shape) {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis-- > 2; offset /= shape[axis]) {
    result = result * shape[axis] + offset % shape[axis];
  }
  return result;
}

Step bind_max_pool(const Site& site) {
  const bool by_columns = flag(site.attributes(), "storage_order");
  const Shape shape = site.input_shape(0);
  return MaxPoolTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return bind_windows(site, [=](const Frame& frame, int64_t plane, std::span<const int64_t> taps,
                                  int64_t target) {
      const T* x = frame.input<T>(0) + plane;
      T best = kLowest<T>;
      for (const int64_t tap : taps) {
        if (tap >= 0) best = larger(best, x[tap]);
      }
      frame.output<T>()[target] = best;
      auto* indices = frame.output<int64_t>(1);
      if (indices == nullptr) return;
      // From the back and with a mask, since a branch on the data is guessed wrongly too often.
      int64_t found = -1;
      for (size_t i = taps.size(); i-- > 0;) {
        if (taps[i] < 0) continue;
        const T element = x[taps[i]];
        const int64_t is_best = is_nan(best) ? is_nan(element) : element >= best;
        found ^= (found ^ taps[i]) & -is_best;
      }
      indices[target] = found < 0 ? -1 : plane + (by_columns ? column_major(found, shape) : found);
    });
  });
}

Step bind_average_pool(const Site& site) {
  const int64_t least_counted = flag(site.attributes(), "count_include_pad") ? Taps::kPadding : 0;
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return bind_windows(site, [=](const Frame& frame, int64_t plane, std::span<const int64_t> taps,
                                  int64_t target) {
      const T* x = frame.input<T>(0) + plane;
      double sum = 0;
      double count = 0;
      for (const int64_t tap : taps) {
        if (tap >= 0) sum += x[tap];
        if (tap >= least_counted) ++count;
      }
      frame.output<T>()[target] = static_cast<T>(sum / count);
    });
  });
}

void infer_lp_pool(Node& node) {
  node.attributes.set("p", count_attribute(node.attributes, "p", 2));
  infer_pool<FloatTypes>(node);
}

Step bind_lp_pool(const Site& site) {
  const auto p = static_cast<double>(site.attributes().get<int64_t>("p"));
  const auto raised = [p](double x) { return p == 2 ? x * x : std::pow(x, p); };
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return bind_windows(site, [=](const Frame& frame, int64_t plane, std::span<const int64_t> taps,
                                  int64_t target) {
      double sum = 0;
      for (const int64_t tap : taps) {
        if (tap >= 0) sum += raised(std::abs(frame.input<T>(0)[plane + tap]));
      }
      frame.output<T>()[target] = static_cast<T>(p == 2 ? std::sqrt(sum) : std::pow(sum, 1 / p));
    });
  });
}

constexpr std::array kOperators{
    Operator{.name = "MaxPool",
             .outputs = {1, 2},
             .attributes = "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
             .infer = infer_pool<MaxPoolTypes>,
             .bind = bind_max_pool,
             .result_type = later_types_are<DType::kInt64>,
             .work = window_work,
             .check = by_reading<auto_pad_of>},
    Operator{
        .name = "AveragePool",
        .attributes = "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
        .infer = infer_pool<FloatTypes>,
        .bind = bind_average_pool,
        .work = window_work,
        .check = by_reading<auto_pad_of>},
    Operator{.name = "LpPool",
             .attributes = "auto_pad ceil_mode dilations kernel_shape p pads strides",
             .infer = infer_lp_pool,
             .bind = bind_lp_pool,
             .work = window_work,
             .check = by_reading<auto_pad_of>},
};

}  // namespace

std::span<const Operator> pooling_operators() { return kOperators; }

}  // namespace sprat::ops
