#include <algorithm>

#include "ops/attribute_checks.h"
#include "ops/interpolation.h"
#include "ops/numbers.h"
#include "ops/remap.h"
#include "ops/resampling.h"
#include "ops/rules.h"

namespace sprat::ops {
namespace {

enum class Aspect { kStretch, kNotLarger, kNotSmaller };

Aspect aspect_of(const Attributes& attributes) {
  return choice<Aspect>(attributes, "keep_aspect_ratio_policy",
                        {"stretch", "not_larger", "not_smaller"});
}

void check_resize(const Attributes& all) {
  Attributes attributes = all;
  const auto mapping = all.get<std::string>("coordinate_transformation_mode", "");
  if (mapping == "tf_crop_and_resize" || mapping == "tf_half_pixel_for_nn") {
    if (flag(all, "antialias")) fail(Fault::kModel, "antialias is not supported with {}", mapping);
    attributes.erase("coordinate_transformation_mode");
  }
  by_making<Resampling>(attributes);
  aspect_of(attributes);
}

// Opset 11 marks an absent operand with an empty tensor.
const Value* given(const Value* operand) {
  return operand != nullptr && product(operand->shape) != 0 ? operand : nullptr;
}

// The product is rounded to float32 before it is floored, so that 10 * 0.7 is 7 as the exporter
// meant. For scales such as 2 and 0.5 that is plain arithmetic on sizes.
Dim scaled_size(const Dim& size, float scale) {
  constexpr int64_t kParts = 256;
  const float parts = scale * kParts;
  if (parts == std::floor(parts)) return floor_div(size * convert<int64_t>(parts), kParts);
  return convert<int64_t>(static_cast<float>(size.pin()) * scale);
}

// Each axis is stretched by scales * numerators / denominators.
struct Plan {
  Dims shape;
  std::vector<float> scales;
  Dims numerators;
  Dims denominators;
};

void plan_by_scales(const Value& operand, const Ints& axes, Plan& plan) {
  expect_type<Types<float>>(operand);
  const std::vector<double> numbers = operand.known_numbers();
  const std::vector<float> scales(numbers.begin(), numbers.end());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!std::isfinite(scales[i]) || scales[i] <= 0) {
      fail(Fault::kModel, "a scale is {}, but must be above 0", scales[i]);
    }
    plan.scales[axes[i]] = scales[i];
    plan.shape[axes[i]] = scaled_size(plan.shape[axes[i]], scales[i]);
  }
}

void plan_by_sizes(const Value& operand, const Ints& axes, Aspect aspect, Plan& plan) {
  const Dims to = listed_sizes(operand);
  const Dims from = permuted(plan.shape, axes);
  // To keep the aspect, every axis takes the least or the greatest of the ratios.
  size_t leader = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (from[i] < 1 && (aspect != Aspect::kStretch || to[i] > 0)) {
      fail(Fault::kInput, "cannot resize the empty shape {}", to_string(plan.shape));
    }
    if (aspect == Aspect::kStretch) continue;
    const bool is_less = to[i] * from[leader] < to[leader] * from[i];
    if (is_less == (aspect == Aspect::kNotLarger)) leader = i;
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t k = aspect == Aspect::kStretch ? i : leader;
    plan.numerators[axes[i]] = to[k];
    plan.denominators[axes[i]] = from[k];
    plan.shape[axes[i]] = k == i ? to[i] : floor_div(2 * from[i] * to[k] + from[k], 2 * from[k]);
  }
}

void infer_resize(Node& node);

// Under a name of its own, so that no device takes it for the floating kind.
constexpr Operator kIntegerResize{.domain = kFusedDomain,
                                  .name = "IntegerResize",
                                  .infer = infer_resize,
                                  .bind = bind_interpolation};

void infer_resize(Node& node) {
  const Value& x = *node.input(0);
  Attributes& attributes = node.attributes;
  if (!Resampling(attributes).is_nearest()) {
    expect_type<NumberTypes>(x);
    if (!FloatTypes::contains(x.dtype)) node.op = &kIntegerResize;
  }
  const Value* scales = given(node.input(2));
  const Value* sizes = given(node.input(3));
  if ((scales == nullptr) == (sizes == nullptr)) {
    fail(Fault::kModel, "it needs either scales or sizes");
  }
  const Ints axes = normalise_axes(
      attributes.get<Ints>("axes", listed_axes(nullptr, x.rank(), x.rank())), x.rank());
  const Value& operand = scales != nullptr ? *scales : *sizes;
  if (product(operand.shape) != std::ssize(axes)) {
    fail(Fault::kInput, "tensor \"{}\" has shape {}, but there are {} axes to resize", operand.name,
         to_string(operand.shape), axes.size());
  }
  Plan plan{x.shape, std::vector<float>(x.rank(), 1), Dims(x.rank(), 1), Dims(x.rank(), 1)};
  if (scales != nullptr) {
    plan_by_scales(operand, axes, plan);
  } else {
    plan_by_sizes(operand, axes, aspect_of(attributes), plan);
  }
  attributes.set("axis_scales", std::move(plan.scales));
  attributes.set("numerators", std::move(plan.numerators));
  attributes.set("denominators", std::move(plan.denominators));
  node.output()->set_type(x.dtype, std::move(plan.shape));
}

Step bind_resize(const Site& site) {
  const Resampling resampling(site.attributes());
  const std::vector<Stretch> stretches = stretches_of(site);
  if (!resampling.is_nearest()) return bind_interpolation(site);
  return bind_remap(site,
                    [&](size_t axis, int64_t i) { return resampling.nearest(stretches[axis], i); });
}

// The region of interest and "extrapolation_value" are for resize_tensorflow.cpp.
constexpr std::array kOperators{
    Operator{.name = "Resize",
             .inputs = {1, 4},
             .attributes =
                 "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                 "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
             .infer = infer_resize,
             .bind = bind_resize,
             .check = check_resize},
};

}  // namespace

std::vector<Stretch> stretches_of(const Site& site) {
  const Shape from = site.input_shape(0);
  const Shape to = site.output_shape();
  const auto& scales = site.attributes().get<std::vector<float>>("axis_scales");
  const Shape numerators = site.sizes("numerators");
  const Shape denominators = site.sizes("denominators");
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < from.size(); ++i) {
    stretches.push_back({from[i], to[i], scales[i] * static_cast<double>(numerators[i]),
                         static_cast<double>(denominators[i])});
  }
  return stretches;
}

std::span<const Operator> resize_operators() { return kOperators; }

}  // namespace sprat::ops
