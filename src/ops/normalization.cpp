#include <cmath>

#include "core/strided.h"
#include "ops/lanes.h"
#include "ops/result_types.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

void infer_normalization(Node& node) {
  same_as_input<FloatTypes>(node);
  for (const Value* input : node.inputs) expect_same_type(*node.input(0), input);
  node.attributes.set("epsilon", node.attributes.get<float>("epsilon", 1e-5F));
}

void infer_batch_norm(Node& node) {
  infer_normalization(node);
  const Value& x = *node.input(0);
  expect_rank_at_least(x, 1);
  const Dim channels = x.rank() > 1 ? x.shape[1] : 1;
  for (const Value* parameter : std::span(node.inputs).subspan(1)) {
    if (parameter->rank() != 1 || parameter->shape[0] != channels) {
      fail(Fault::kInput, "tensor \"{}\" of shape {} does not fit the channels of shape {}",
           parameter->name, to_string(parameter->shape), to_string(x.shape));
    }
  }
}

Step bind_batch_norm(const Site& site) {
  Shape shape = site.input_shape(0);
  if (shape.size() == 1) shape.insert(shape.begin(), {1, 1});
  const Lanes planes(shape, 2, shape.size());
  const int64_t channels = shape[1];
  const double epsilon = site.attributes().get<float>("epsilon");
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      planes.for_each(frame.team, [&](int64_t plane, int64_t start) {
        const auto parameter = [&](size_t k) -> double {
          return frame.input<T>(k)[plane % channels];
        };
        const double scale = parameter(1) / std::sqrt(parameter(4) + epsilon);
        const double bias = parameter(2);
        const double mean = parameter(3);
        const T* x = frame.input<T>(0) + start;
        T* y = frame.output<T>() + start;
        for (int64_t i = 0; i < planes.length; ++i) {
          y[i] = static_cast<T>((x[i] - mean) * scale + bias);
        }
      });
    }};
  });
}

void infer_layer_norm(Node& node) {
  infer_normalization(node);
  const Value& x = *node.input(0);
  const int64_t axis = settle_axis(node, -1);
  expect_broadcasts_to(node.input(1), x.shape);
  expect_broadcasts_to(node.input(2), x.shape);
  Dims shape = x.shape;
  std::fill(shape.begin() + axis, shape.end(), 1);
  for (Value* statistic : {node.output(1), node.output(2)}) {
    if (statistic == nullptr) continue;
    if (node.attributes.get<int64_t>("stash_type", 1) != static_cast<int64_t>(DType::kFloat32)) {
      fail(Fault::kModel, "the mean and the deviation are supported only with stash_type float32");
    }
    statistic->set_type(DType::kFloat32, shape);
  }
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

// In two passes: the mean of squares less the squared mean would cancel.
template <class T>
Moments moments_of(std::span<const T> elements) {
  Moments moments;
  for (const T x : elements) moments.mean += x;
  moments.mean /= static_cast<double>(elements.size());
  for (const T x : elements) moments.variance += (x - moments.mean) * (x - moments.mean);
  moments.variance /= static_cast<double>(elements.size());
  return moments;
}

template <class T>
struct LayerNorm {
  Lanes rows;
  StridedLoop<3> loop;  // Over the input, the scale and the bias.
  double epsilon;

  void operator()(const Frame& frame) const {
    const T* x = frame.input<T>(0);
    const T* scale = frame.input<T>(1);
    const T* bias = frame.input<T>(2);
    T* y = frame.output<T>();
    const StridedLoop<3>::Offsets steps = loop.row().strides;
    rows.for_each(frame.team, [&](int64_t row, int64_t start) {
      const Moments moments = moments_of(std::span(x + start, rows.length));
      const double inverse = 1 / std::sqrt(moments.variance + epsilon);
      if (auto* means = frame.output<float>(1)) means[row] = static_cast<float>(moments.mean);
      if (auto* inverses = frame.output<float>(2)) inverses[row] = static_cast<float>(inverse);
      loop.for_each_row(start, start + rows.length, [&](const auto& at, int64_t length) {
        for (int64_t i = 0; i < length; ++i) {
          const double scaled =
              (x[at[0] + i] - moments.mean) * inverse * scale[at[1] + i * steps[1]];
          y[at[0] + i] =
              static_cast<T>(bias != nullptr ? scaled + bias[at[2] + i * steps[2]] : scaled);
        }
      });
    });
  }
};

Step bind_layer_norm(const Site& site) {
  const Shape shape = site.input_shape(0);
  const auto strides = [&](size_t k) {
    return broadcast_strides(site.has_input(k) ? site.input_shape(k) : Shape{}, shape.size());
  };
  const Lanes rows(shape, site.attributes().get<int64_t>("axis"), shape.size());
  const StridedLoop<3> loop(shape, {strides(0), strides(1), strides(2)});
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{LayerNorm<T>{rows, loop, site.attributes().get<float>("epsilon")}};
  });
}

constexpr std::array kOperators{
    Operator{.name = "BatchNormalization",
             .inputs = {5, 5},
             .attributes = "epsilon momentum training_mode",
             .infer = infer_batch_norm,
             .bind = bind_batch_norm},
    Operator{.name = "LayerNormalization",
             .inputs = {2, 3},
             .outputs = {1, 3},
             .attributes = "axis epsilon stash_type",
             .infer = infer_layer_norm,
             .bind = bind_layer_norm,
             .result_type = later_types_are<DType::kFloat32>},
};

}  // namespace

std::span<const Operator> normalization_operators() { return kOperators; }

}  // namespace sprat::ops
