// The normalisations that are defined by other operators. "stash_type" is never lower than the
// type that they compute in, and so has no effect.
#include "ops/attribute_checks.h"
#include "ops/formula.h"

namespace sprat::ops {
namespace {

float epsilon_of(const Formula& f) { return f.attributes().get<float>("epsilon", 1e-5F); }

// The scale and the bias have an entry for each channel or, as in opset 18, for each group.
Value* normalise_groups(const Formula& f, const Dim& groups, const Dim& channels) {
  Value* x = f.input(0);
  expect_rank(f.input(1), 1);
  const bool is_per_group = f.input(1)->shape[0] == groups;
  const auto parameter = [&](size_t index) {
    expect_shape(f.input(index), {is_per_group ? groups : x->shape[1]});
    return f.reshape(f.input(index), {groups, is_per_group ? 1 : channels, 1});
  };
  const Dims shape{x->shape[0], groups, channels, product(std::span(x->shape).subspan(2))};
  return f.reshape(f("LayerNormalization", {f.reshape(x, shape), parameter(1), parameter(2)},
                     {{"axis", int64_t{2}}, {"epsilon", epsilon_of(f)}}),
                   x->shape);
}

Value* instance_norm(const Formula& f) {
  expect_rank_at_least(*f.input(0), 2);
  return normalise_groups(f, f.input(0)->shape[1], 1);
}

Value* group_norm(const Formula& f) {
  expect_rank_at_least(*f.input(0), 2);
  const int64_t groups = count_attribute(f.attributes(), "num_groups");
  return normalise_groups(f, groups, part_size(*f.input(0), 1, groups));
}

Value* mean_square(const Formula& f, Value* x, const Ints& axes) {
  return f.reduce("ReduceMean", f("Mul", {x, x}), axes);
}

Value* over_deviation(const Formula& f, Value* x, Value* variance) {
  return f("Div", {x, f("Sqrt", {f.with("Add", variance, epsilon_of(f))})});
}

Value* rms_norm(const Formula& f) {
  Value* x = f.input(0);
  Value* scale = f.input(1);
  expect_type<FloatTypes>(*x);
  expect_broadcasts_to(scale, x->shape);
  const int64_t axis = normalise_axis(f.attributes().get<int64_t>("axis", -1), x->rank());
  Value* normalised = over_deviation(f, x, mean_square(f, x, axes_between(axis, x->rank())));
  return f("Mul", {f.cast(normalised, scale->dtype), scale});
}

Value* mean_variance_norm(const Formula& f) {
  Value* x = f.input(0);
  expect_type<FloatTypes>(*x);
  const Ints axes = f.attributes().get<Ints>("axes", {0, 2, 3});
  Value* centred = f("Sub", {x, f.reduce("ReduceMean", x, axes)});
  Value* deviation = f("Sqrt", {mean_square(f, centred, axes)});
  return f("Div", {centred, f.with("Add", deviation, f.attributes().get<float>("epsilon", 1e-9F))});
}

std::string_view norm_operator(const Attributes& attributes) {
  const int64_t p = attributes.get<int64_t>("p", 2);
  if (p != 1 && p != 2) fail(Fault::kModel, "p is {}, but must be 1 or 2", p);
  return p == 1 ? "ReduceL1" : "ReduceL2";
}

// A lane of zeros stays as it is.
Value* lp_norm(const Formula& f) {
  Value* x = f.input(0);
  expect_type<FloatTypes>(*x);
  Value* norm =
      f.reduce(norm_operator(f.attributes()), x, {f.attributes().get<int64_t>("axis", -1)});
  return f("Div", {x, f("Where", {f.with("Equal", norm, 0), f.scalar(1, x->dtype), norm})});
}

// The channels are the height of an image with one channel, which is pooled.
Value* local_response_norm(const Formula& f) {
  Value* x = f.input(0);
  expect_rank_at_least(*x, 2);
  const int64_t size = count_attribute(f.attributes(), "size");
  const Dims image{x->shape[0], 1, x->shape[1], product(std::span(x->shape).subspan(2))};
  if (product(image) == 0) return x;
  Value* means = f("AveragePool", {f.reshape(f("Mul", {x, x}), image)},
                   {{"kernel_shape", Ints{size, 1}},
                    {"pads", Ints{(size - 1) / 2, 0, size / 2, 0}},
                    {"count_include_pad", int64_t{1}}});
  const auto number = [&](std::string_view name, float otherwise) {
    return f.attributes().get<float>(name, otherwise);
  };
  Value* base = f.with("Add", f.with("Mul", means, number("alpha", 1e-4F)), number("bias", 1));
  return f("Div", {x, f.reshape(f.with("Pow", base, number("beta", 0.75F)), x->shape)});
}

Value* global_lp_pool(const Formula& f) {
  Value* x = f.input(0);
  expect_type<FloatTypes>(*x);
  expect_rank_at_least(*x, 3);
  const auto p = static_cast<double>(count_attribute(f.attributes(), "p", 2));
  Value* powers = f.with("Pow", f("Abs", {f.cast(x, DType::kFloat64)}), p);
  Value* sums = f.reduce("ReduceSum", powers, axes_between(2, x->rank()));
  return f.cast(f.with("Pow", sums, 1 / p), x->dtype);
}

// BatchNormalization with "spatial" = 0, whose parameters are shaped as one item of the batch.
Value* elementwise_batch_norm(const Formula& f) {
  for (Value* input : f.node().inputs) expect_broadcasts_to(input, f.input(0)->shape);
  Value* normalised = over_deviation(f, f("Sub", {f.input(0), f.input(3)}), f.input(4));
  return f("Add", {f("Mul", {normalised, f.input(1)}), f.input(2)});
}

// BatchNormalization by the batch's own statistics, and the running ones after it.
Values training_batch_norm(const Formula& f) {
  Value* x = f.input(0);
  expect_rank_at_least(*x, 1);
  Ints axes = axes_between(0, x->rank());
  std::erase(axes, 1);
  Value* means = f.reduce("ReduceMean", x, axes);
  const Dims channels{product(means->shape)};
  Value* variance = f.reshape(mean_square(f, f("Sub", {x, means}), axes), channels);
  Value* mean = f.reshape(means, channels);
  const double momentum = f.attributes().get<float>("momentum", 0.9F);
  const auto running = [&](Value* before, Value* now) {
    expect_shape(before, now->shape);
    return f("Add", {f.with("Mul", before, momentum), f.with("Mul", now, 1 - momentum)});
  };
  return {f("BatchNormalization", {x, f.input(1), f.input(2), mean, variance},
            {{"epsilon", epsilon_of(f)}}),
          running(f.input(3), mean), running(f.input(4), variance)};
}

constexpr std::array kOperators{
    Operator{.name = "InstanceNormalization",
             .inputs = {3, 3},
             .attributes = "epsilon",
             .expand = defined_by<instance_norm>},
    Operator{.name = "GroupNormalization",
             .inputs = {3, 3},
             .attributes = "epsilon num_groups stash_type",
             .expand = defined_by<group_norm>},
    Operator{.name = "RMSNormalization",
             .inputs = {2, 2},
             .attributes = "axis epsilon stash_type",
             .expand = defined_by<rms_norm>,
             .result_type = type_of_input<1>},
    Operator{.name = "MeanVarianceNormalization",
             .attributes = "axes epsilon",
             .expand = defined_by<mean_variance_norm>},
    Operator{.name = "LpNormalization",
             .attributes = "axis p",
             .expand = defined_by<lp_norm>,
             .check = by_reading<norm_operator>},
    Operator{.name = "LRN",
             .attributes = "alpha beta bias size",
             .expand = defined_by<local_response_norm>},
    Operator{.name = "GlobalLpPool", .attributes = "p", .expand = defined_by<global_lp_pool>},
    Operator{.domain = kFusedDomain,
             .name = "ElementwiseBatchNormalization",
             .inputs = {5, 5},
             .expand = defined_by<elementwise_batch_norm>},
    Operator{.domain = kFusedDomain,
             .name = "TrainingBatchNormalization",
             .inputs = {5, 5},
             .outputs = {1, 3},
             .expand = defined_by<training_batch_norm>},
};

}  // namespace

std::span<const Operator> statistics_operators() { return kOperators; }

}  // namespace sprat::ops
