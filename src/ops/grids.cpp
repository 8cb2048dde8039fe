// Operators that work out coordinates for a GridSample.
#include "ops/formula.h"

namespace sprat::ops {
namespace {

// The centres of `size` pixels along an axis that goes from -1 to 1.
Value* pixel_centres(const Formula& f, const Dim& size, size_t axes_after, DType dtype) {
  Value* steps = f.indices(size, axes_after, dtype);
  const bool aligns_corners = flag(f.attributes(), "align_corners");
  Value* doubled = f.with("Add", f.with("Mul", steps, 2), aligns_corners ? 0 : 1);
  return f.with("Sub", f("Div", {doubled, f.size(aligns_corners ? max(size - 1, 1) : size, dtype)}),
                1);
}

Value* affine_grid(const Formula& f) {
  Value* theta = f.input(0);
  expect_type<FloatTypes>(*theta);
  const Dims image = listed_sizes(*f.input(1));
  if (image.size() != 4 && image.size() != 5) {
    fail(Fault::kInput, "the size is {}, but must have 4 or 5 entries", to_string(image));
  }
  const int64_t axes = std::ssize(image) - 2;
  expect_shape(theta, {image[0], axes, axes + 1});
  // A row of the grid is linear in the coordinates of the other axes, so the product is a wide one.
  Dims shape(image.begin() + 2, image.end() - 1);
  shape.emplace_back(1);
  Values columns;
  for (int64_t back = 1; back < axes; ++back) {
    columns.push_back(
        f.broadcast(pixel_centres(f, shape[axes - 1 - back], back, theta->dtype), shape));
  }
  columns.push_back(f.filled(1, theta->dtype, shape));
  Value* rows = f.reshape(f.concat(columns, axes - 1), {product(shape), axes});

  const Dim width = image.back();
  Value* slopes = f.unsqueeze(f.transpose(theta, {0, 2, 1}), 2);
  Value* along = f("Mul", {f.slice(slopes, 1, 0, 1), pixel_centres(f, width, 1, theta->dtype)});
  Value* terms = f.concat({f.broadcast(f.slice(slopes, 1, 1, axes), {width, axes}),
                           f("Add", {along, f.slice(slopes, 1, axes, axes + 1)})},
                          1);
  shape.back() = width;
  shape.emplace_back(axes);
  shape.insert(shape.begin(), image[0]);
  return f.reshape(f("MatMul", {rows, f.reshape(terms, {image[0], axes, width * axes})}), shape);
}

// Where each tap of each window lies before it is moved, as [taps..., positions..., axes].
Value* regular_taps(const Formula& f, const Outline& conv, const Dims& shape) {
  const auto& strides = conv.attributes.get<Ints>("strides");
  const auto& dilations = conv.attributes.get<Ints>("dilations");
  const size_t axes = strides.size();
  Values coordinates;
  for (size_t i = 0; i < axes; ++i) {
    Value* taps = f("Mul", {f.indices(shape[i], 2 * axes - i), f.size(dilations[i])});
    Value* starts = f("Mul", {f.indices(shape[axes + i], axes - i), f.size(strides[i])});
    starts = f("Sub", {starts, f.size(conv.attributes.get<Dims>("padding")[i])});
    coordinates.push_back(f.broadcast(f("Add", {taps, starts}), shape));
  }
  return f.concat(coordinates, -1);
}

// The patches are sampled, and then multiplied by the weights.
Value* deform_conv(const Formula& f) {
  expect_floats(f.node());
  Value* x = f.input(0);
  Value* weights = f.input(1);
  // A regular convolution with these attributes checks them and settles the window.
  const Outline conv = f.outline("Conv", {x, weights, f.input(3)}, f.attributes());

  const int64_t axes = std::ssize(x->shape) - 2;
  const Dim batch = x->shape[0];
  const int64_t parts = count_attribute(f.attributes(), "offset_group", 1);
  const Dim taps = product(std::span(weights->shape).subspan(2));
  const Dim positions = product(std::span(conv.shape).subspan(2));
  Dims shape = conv.shape;
  shape[1] = taps * parts;
  expect_shape(f.input(4), shape);
  shape[1] = shape[1] * axes;
  expect_shape(f.input(2), shape);

  Dims windows(weights->shape.begin() + 2, weights->shape.end());
  windows.insert(windows.end(), conv.shape.begin() + 2, conv.shape.end());
  windows.emplace_back(1);
  Value* offsets = f.reshape(f.input(2), {batch * parts, taps, axes, positions});
  Value* grid =
      f("Add",
        {f.transpose(offsets, {0, 1, 3, 2}),
         f.reshape(f.cast(regular_taps(f, conv, windows), x->dtype), {taps, positions, axes})});
  Dims grid_shape(x->rank(), 1);
  grid_shape[0] = batch * parts;
  grid_shape[1] = taps * positions;
  grid_shape.back() = axes;
  Dims images = x->shape;
  images[0] = batch * parts;
  images[1] = part_size(*x, 1, parts);
  Value* patches = f("GridSample", {f.reshape(x, images), f.reshape(grid, grid_shape)},
                     {{"in_pixels", int64_t{1}}});
  if (f.input(4) != nullptr) {
    patches = f("Mul", {f.reshape(patches, {images[0], images[1], grid_shape[1]}),
                        f.reshape(f.input(4), {images[0], 1, grid_shape[1]})});
  }
  const int64_t groups = conv.attributes.get<int64_t>("group");
  const Dim depth = weights->shape[1] * taps;
  Value* y = f("MatMul", {f.reshape(weights, {groups, part_size(*weights, 0, groups), depth}),
                          f.reshape(patches, {batch, groups, depth, positions})});
  y = f.reshape(y, conv.shape);
  return f.input(3) != nullptr ? f("Add", {y, f.per_channel(f.input(3), x->rank())}) : y;
}

constexpr std::array kOperators{
    Operator{.name = "AffineGrid",
             .inputs = {2, 2},
             .attributes = "align_corners",
             .expand = defined_by<affine_grid>},
    Operator{.name = "DeformConv",
             .inputs = {3, 5},
             .attributes = "dilations group kernel_shape offset_group pads strides",
             .expand = defined_by<deform_conv>},
};

}  // namespace

std::span<const Operator> grid_operators() { return kOperators; }

}  // namespace sprat::ops
