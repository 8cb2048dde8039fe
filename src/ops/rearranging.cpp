// Operators that move blocks of an image.
#include "ops/attribute_checks.h"
#include "ops/formula.h"

namespace sprat::ops {
namespace {

bool has_channels_outermost(const Attributes& attributes) {
  return choice<bool>(attributes, "mode", {"DCR", "CRD"});
}

// From the axes of a deep image to [image, channel, y, y in block, x, x in block].
Ints deep_to_wide(const Formula& f) {
  return has_channels_outermost(f.attributes()) ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 3, 4, 1, 5, 2};
}

Value* depth_to_space(const Formula& f) {
  Value* x = f.input(0);
  expect_rank(x, 4);
  const int64_t block = count_attribute(f.attributes(), "blocksize");
  const Dims wide{x->shape[0], part_size(*x, 1, block * block), x->shape[2], block, x->shape[3],
                  block};
  const Ints axes = deep_to_wide(f);
  return f.reshape(f.transpose(f.reshape(x, permuted(wide, inverse_permutation(axes))), axes),
                   {wide[0], wide[1], wide[2] * block, wide[4] * block});
}

Value* space_to_depth(const Formula& f) {
  Value* x = f.input(0);
  expect_rank(x, 4);
  const int64_t block = count_attribute(f.attributes(), "blocksize");
  const Dims wide{x->shape[0], x->shape[1], part_size(*x, 2, block), block, part_size(*x, 3, block),
                  block};
  return f.reshape(f.transpose(f.reshape(x, wide), inverse_permutation(deep_to_wide(f))),
                   {wide[0], wide[1] * (block * block), wide[2], wide[4]});
}

// An odd element is cropped from the end, or added there. A negative pad crops.
Value* center_crop_pad(const Formula& f) {
  Value* x = f.input(0);
  const Ints axes =
      normalise_axes(f.attributes().get<Ints>("axes", axes_between(0, x->rank())), x->rank());
  expect_shape(f.input(1), {std::ssize(axes)});
  const Dims sizes = listed_sizes(*f.input(1));
  Dims pads(2 * x->rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = sizes[i] - x->shape[axes[i]];
    pads[axes[i]] = floor_div(max(growth, 0), 2) - floor_div(max(0 - growth, 0), 2);
    pads[x->rank() + axes[i]] = growth - pads[axes[i]];
  }
  return f("Pad", {x, f.sizes(pads)});
}

constexpr std::array kOperators{
    Operator{.name = "DepthToSpace",
             .attributes = "blocksize mode",
             .expand = defined_by<depth_to_space>,
             .check = by_reading<has_channels_outermost>},
    Operator{.name = "SpaceToDepth",
             .attributes = "blocksize mode",
             .expand = defined_by<space_to_depth>,
             .check = by_reading<has_channels_outermost>},
    Operator{.name = "CenterCropPad",
             .inputs = {2, 2},
             .attributes = "axes",
             .expand = defined_by<center_crop_pad>},
};

}  // namespace

std::span<const Operator> rearranging_operators() { return kOperators; }

}  // namespace sprat::ops
