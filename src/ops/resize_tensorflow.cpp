// Resize with TensorFlow's two ways to map coordinates. A crop's region is often data, so the
// coordinates are computed by nodes, in each run.
#include "ops/formula.h"

namespace sprat::ops {
namespace {

constexpr DType kReal = DType::kFloat64;

Value* rounded(const Formula& f, Value* x) {
  switch (choice_index(f.attributes(), "nearest_mode",
                       {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})) {
    case 0: return f("Ceil", {f.with("Sub", x, 0.5)});
    case 1: return f("Floor", {f.with("Add", x, 0.5)});
    case 2: return f("Floor", {x});
    default: return f("Ceil", {x});
  }
}

Value* cubic_weight(const Formula& f, Value* distance, bool is_near) {
  const double a = f.attributes().get<float>("cubic_coeff_a", -0.75F);
  const std::array terms =
      is_near ? std::array{a + 2, -a - 3, 0.0, 1.0} : std::array{a, -5 * a, 8 * a, -4 * a};
  Value* sum = f.scalar(0, kReal);
  for (const double term : terms) sum = f.with("Add", f("Mul", {sum, distance}), term);
  return sum;
}

// `places` are coordinates along the axis, shaped to broadcast against the result.
Value* resample(const Formula& f, Value* x, int64_t axis, Value* places) {
  const size_t mode = choice_index(f.attributes(), "mode", {"nearest", "linear", "cubic"});
  const auto inside = [&](Value* place) {
    return f("Clip", {place, f.scalar(0, kReal), f.size(x->shape[axis] - 1, kReal)});
  };
  const auto at = [&](Value* place) {
    Value* indices = f.reshape(f.cast(inside(place), DType::kInt64), {places->shape[0]});
    return f("Gather", {x, indices}, {{"axis", axis}});
  };
  if (mode == 0) return at(rounded(f, places));
  Values terms;
  Values weights;
  const auto reach = static_cast<int>(mode);
  for (int k = 1 - reach; k <= reach; ++k) {
    Value* place = f.with("Add", f("Floor", {places}), k);
    Value* distance = f("Abs", {f("Sub", {places, place})});
    Value* weight = mode == 1 ? f("Sub", {f.scalar(1, kReal), distance})
                              : cubic_weight(f, distance, k == 0 || k == 1);
    if (flag(f.attributes(), "exclude_outside")) {
      weight = f("Mul", {weight, f.cast(f("Equal", {place, inside(place)}), kReal)});
    }
    weights.push_back(f.cast(weight, x->dtype));
    terms.push_back(f("Mul", {at(place), weights.back()}));
  }
  return f("Div", {f("Sum", terms), f("Sum", weights)});
}

// Spreads `count` coordinates from one end of the region to the other, or puts one in its middle.
// They are in the region's type, so that one on the edge of the image stays there.
Value* crop_coordinates(const Formula& f, Value* steps, int64_t entry, const Dim& size) {
  Value* region = f.input(1);
  const auto end = [&](const Dim& index) { return f.slice(region, 0, index, index + 1); };
  Value* low = end(entry);
  Value* high = end(floor_div(region->shape[0], 2) + entry);
  Value* last = f.size(size - 1, region->dtype);
  const Dim count = steps->shape[0];
  if (count == 1) {
    return f.reshape(f("Mul", {f.with("Mul", f("Add", {low, high}), 0.5), last}), steps->shape);
  }
  Value* spread = f("Mul", {f("Mul", {f.cast(steps, region->dtype), f("Sub", {high, low})}), last});
  return f("Add", {f("Mul", {low, last}), f("Div", {spread, f.size(count - 1, region->dtype)})});
}

Value* half_pixel_coordinates(const Formula& f, Value* steps, int64_t axis, const Outline& plain) {
  const auto part = [&](std::string_view name) {
    return f.size(plain.attributes.get<Dims>(name)[axis], kReal);
  };
  const float scale = plain.attributes.get<std::vector<float>>("axis_scales")[axis];
  return f("Div", {f("Mul", {f.with("Add", steps, 0.5), part("denominators")}),
                   f.with("Mul", part("numerators"), scale)});
}

Value* resize(const Formula& f) {
  Attributes attributes = f.attributes();
  const bool crops =
      attributes.get<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize";
  attributes.erase("coordinate_transformation_mode");
  const Outline plain = f.outline("Resize", f.node().inputs, attributes);
  Value* x = f.input(0);
  const size_t rank = x->rank();
  const Ints axes = normalise_axes(attributes.get<Ints>("axes", axes_between(0, rank)), rank);
  if (crops) {
    if (f.input(1) == nullptr) fail(Fault::kModel, "tf_crop_and_resize needs a region");
    expect_type<FloatTypes>(*f.input(1));
    expect_shape(f.input(1), {2 * std::ssize(axes)});
  }
  Value* is_outside = f.scalar(0, DType::kBool);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = axes[i];
    const Dim size = x->shape[axis];
    // A scale a little above 1 keeps the size, but still moves the coordinates.
    const float scale = plain.attributes.get<std::vector<float>>("axis_scales")[axis];
    if (!crops && scale == 1 && size == plain.shape[axis]) continue;
    Value* steps = f.indices(plain.shape[axis], rank - 1 - axis, kReal);
    Value* places = crops ? f.cast(crop_coordinates(f, steps, i, size), kReal)
                          : half_pixel_coordinates(f, steps, axis, plain);
    x = resample(f, x, axis, places);
    Value* is_beyond = f("Greater", {places, f.size(size - 1, kReal)});
    is_outside = f("Or", {is_outside, f("Or", {f.with("Less", places, 0), is_beyond})});
  }
  if (!crops) return x;
  Value* fill = f.scalar(attributes.get<float>("extrapolation_value", 0), DType::kFloat32);
  return f("Where", {is_outside, f.cast(fill, x->dtype), x});
}

constexpr std::array kOperators{
    Operator{.domain = kFusedDomain,
             .name = "TensorFlowResize",
             .inputs = {1, 4},
             .expand = defined_by<resize>},
};

}  // namespace

std::span<const Operator> tensorflow_resize_operators() { return kOperators; }

}  // namespace sprat::ops
