// Operators that spread each position over a window of a larger image.
#include <algorithm>

#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/pace.h"
#include "ops/product.h"
#include "ops/window.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

// Adds columns, [taps, positions], into the plane that their windows cover.
class Overlap {
 public:
  Overlap(const Site& site, Shape positions)
      : window_(window_of(site)),
        positions_(std::move(positions)),
        plane_(spatial(site.output_shape())),
        position_strides_(dense_strides(positions_)),
        plane_strides_(dense_strides(plane_)) {}

  int64_t taps() const { return element_count(window_.kernel); }
  int64_t positions() const { return element_count(positions_); }
  int64_t plane() const { return element_count(plane_); }

  template <class T>
  void add(const T* columns, T* plane) const {
    const int64_t count = positions();
    Shape starts(plane_.size());
    for (int64_t tap = 0, end = count > 0 ? taps() : 0; tap < end; ++tap) {
      int64_t rest = tap;
      for (size_t axis = starts.size(); axis-- > 0; rest /= window_.kernel[axis]) {
        starts[axis] =
            rest % window_.kernel[axis] * window_.dilations[axis] - window_.pad_begin[axis];
      }
      add_from(0, starts, columns + tap * count, plane);
    }
  }

 private:
  template <class T>
  void add_from(size_t axis, const Shape& starts, const T* x, T* y) const {
    const int64_t stride = window_.strides[axis];
    const auto positions_before = [&](int64_t place) {
      return std::min(divide_up(std::max<int64_t>(place - starts[axis], 0), stride),
                      positions_[axis]);
    };
    const int64_t begin = positions_before(0);
    const int64_t end = positions_before(plane_[axis]);
    const int64_t start = starts[axis];
    if (axis + 1 < plane_.size()) {
      for (int64_t i = begin; i < end; ++i) {
        add_from(axis + 1, starts, x + i * position_strides_[axis],
                 y + (start + i * stride) * plane_strides_[axis]);
      }
    } else if (stride == 1) {
      for (int64_t i = begin; i < end; ++i) y[start + i] += x[i];
    } else {
      for (int64_t i = begin; i < end; ++i) y[start + i * stride] += x[i];
    }
  }

  Window window_;
  Shape positions_;
  Shape plane_;
  Shape position_strides_;
  Shape plane_strides_;
};

// Leaves the window on the node as ops/window.h describes, except that padding may be negative.
Window settle_lists(Node& node, const Ints& kernel) {
  Attributes& attributes = node.attributes;
  const size_t axes = kernel.size();
  attributes.set("kernel_shape", kernel);
  for (const char* name : {"kernel_shape", "strides", "dilations"}) {
    attributes.set(name, window_list(attributes, name, axes, 1));
  }
  const Ints pads = window_list(attributes, "pads", 2 * axes, 0);
  attributes.set("padding", to_dims(pads));
  return {kernel,
          attributes.get<Ints>("strides"),
          attributes.get<Ints>("dilations"),
          {pads.begin(), pads.begin() + std::ssize(kernel)},
          {pads.begin() + std::ssize(kernel), pads.end()}};
}

int64_t extent_of(const Window& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

// The output's spatial sizes. What they leave out of all that the windows reach is the padding.
Dims settle_output(Node& node, const Window& window) {
  const AutoPad auto_pad = auto_pad_of(node.attributes);
  const size_t axes = window.kernel.size();
  const Ints extra = window_list(node.attributes, "output_padding", axes, 0);
  Ints asked = node.attributes.get<Ints>("output_shape", {});
  if (asked.size() == axes + 2) asked = spatial(asked);
  if (!asked.empty() && asked.size() != axes) {
    fail(Fault::kModel, "output_shape is {}, but needs {} entries", to_string(asked), axes);
  }
  Dims sizes;
  Dims padding(2 * axes);
  for (size_t i = 0; i < axes; ++i) {
    const Dim& input = node.input(0)->shape[i + 2];
    const Dim reach = (input - 1) * window.strides[i] + (extent_of(window, i) + extra[i]);
    Dim begin = auto_pad == AutoPad::kValid ? 0 : window.pad_begin[i];
    Dim size = reach - (auto_pad == AutoPad::kValid ? 0 : window.pad_begin[i] + window.pad_end[i]);
    if (!asked.empty() || auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower) {
      size = asked.empty() ? input * window.strides[i] : asked[i];
      begin = floor_div(max(reach - size, 0) + (auto_pad == AutoPad::kSameUpper ? 0 : 1), 2);
    }
    if (size < 0) {
      fail(Fault::kInput, "shape {} leaves no output", to_string(node.input(0)->shape));
    }
    padding[i] = begin;
    padding[axes + i] = reach - size - begin;
    sizes.push_back(size);
  }
  node.attributes.set("padding", std::move(padding));
  return sizes;
}

void infer_conv_transpose(Node& node) {
  const Value& x = *node.input(0);
  const Value& weights = *node.input(1);
  expect_floats(node);
  expect_rank_at_least(weights, 3);
  if (x.rank() != weights.rank() || x.shape[1] != weights.shape[0]) {
    fail(Fault::kInput, "shape {} does not fit weights of shape {}", to_string(x.shape),
         to_string(weights.shape));
  }
  const int64_t group = count_attribute(node.attributes, "group", 1);
  node.attributes.set("group", group);
  part_size(x, 1, group);
  const Ints kernel = pin(std::span(weights.shape).subspan(2));
  if (node.attributes.get<Ints>("kernel_shape", kernel) != kernel) {
    fail(Fault::kModel, "kernel_shape differs from the weights' shape {}",
         to_string(weights.shape));
  }
  Dims shape = settle_output(node, settle_lists(node, kernel));
  shape.insert(shape.begin(), {x.shape[0], weights.shape[1] * group});
  expect_shape(node.input(2), {shape[1]});
  node.output()->set_type(x.dtype, std::move(shape));
}

// For each plane of the output, the columns are the product of its weights, [taps, channels], and
// its group's part of the image, [channels, positions].
template <class T>
struct TransposedConvolution {
  Overlap overlap;
  int64_t images;
  int64_t groups;
  int64_t filters;   // In each group.
  int64_t channels;  // Likewise.

  void operator()(const Frame& frame) const {
    // Empty operands can have a vast window at no cost.
    const int64_t positions = overlap.positions();
    const int64_t taps = positions > 0 ? overlap.taps() : 0;
    frame.team.for_each(images * groups * filters, [&](int64_t plane, int thread) {
      const int64_t filter = plane % (groups * filters);
      const Matrix<T> weights{
          frame.input<T>(1) + (filter / filters * channels * filters + filter % filters) * taps, 1,
          filters * taps};
      const T* x = frame.input<T>(0) + plane / filters * channels * positions;
      T* columns = reinterpret_cast<T*>(frame.scratch) + thread * taps * positions;
      for (int64_t tap = 0; channels == 1 && tap < taps; ++tap) {
        std::transform(x, x + positions, columns + tap * positions,
                       [weight = weights.at(tap, 0)](T pixel) { return weight * pixel; });
      }
      Pace pace(frame.team);
      for (int64_t top = 0; channels != 1 && top < taps; top += kTileRows) {
        for (int64_t left = 0; left < positions; left += kTileColumns) {
          const int64_t width = std::min(kTileColumns, positions - left);
          pace.spend(kTileRows * width * channels);
          multiply_tile(
              {std::min(kTileRows, taps - top), width, channels}, weights.from(top, 0),
              [&](int64_t k, T* target) { std::copy_n(x + k * positions + left, width, target); },
              [&](int64_t i, int64_t j, double sum) {
                columns[(top + i) * positions + left + j] = static_cast<T>(sum);
              });
        }
      }
      const T* bias = frame.input<T>(2);
      T* y = frame.output<T>() + plane * overlap.plane();
      std::fill_n(y, overlap.plane(), bias != nullptr ? bias[filter] : 0);
      overlap.add(columns, y);
    });
  }
};

Step bind_conv_transpose(const Site& site) {
  const Shape x = site.input_shape(0);
  const Overlap overlap(site, spatial(x));
  const int64_t groups = site.attributes().get<int64_t>("group");
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{
        TransposedConvolution<T>{overlap, x[0], groups, site.input_shape(1)[1], x[1] / groups},
        byte_size(kDTypeOf<T>, Shape{site.threads(), overlap.taps(), overlap.positions()})};
  });
}

using ColumnTypes = Types<float, double, int64_t, int32_t>;

void infer_col2im(Node& node) {
  const Value& x = *node.input(0);
  expect_type<ColumnTypes>(x);
  expect_rank(&x, 3);
  expect_rank(node.input(1), 1);
  expect_shape(node.input(2), {max(node.input(1)->shape[0], 1)});
  expect_shape(node.input(1), node.input(2)->shape);
  Dims shape = listed_sizes(*node.input(1));
  const Window window = settle_lists(node, pin(listed_sizes(*node.input(2))));
  Dims positions;
  for (size_t i = 0; i < shape.size(); ++i) {
    const int64_t slack = window.pad_begin[i] + window.pad_end[i] - extent_of(window, i);
    positions.push_back(max(floor_div(shape[i] + slack, window.strides[i]) + 1, 0));
  }
  expect_shape(&x, {x.shape[0], x.shape[1], product(positions)});
  node.attributes.set("positions", std::move(positions));
  shape.insert(shape.begin(), {x.shape[0], part_size(x, 1, element_count(window.kernel))});
  node.output()->set_type(x.dtype, std::move(shape));
}

Step bind_col2im(const Site& site) {
  const Overlap overlap(site, site.sizes("positions"));
  const int64_t planes = element_count(site.output_shape()) / overlap.plane();
  return ColumnTypes::dispatch(site.output_dtype(), [&]<class Element>(Element) {
    // Integers are added as unsigned, so that they wrap round.
    using T = typename std::conditional_t<std::is_integral_v<Element>, std::make_unsigned<Element>,
                                          std::type_identity<Element>>::type;
    return Step{[=](const Frame& frame) {
      frame.team.for_each(planes, [&](int64_t plane, int /*thread*/) {
        T* y = frame.output<T>() + plane * overlap.plane();
        std::fill_n(y, overlap.plane(), 0);
        overlap.add(frame.input<T>(0) + plane * overlap.taps() * overlap.positions(), y);
      });
    }};
  });
}

constexpr std::array kOperators{
    Operator{.name = "ConvTranspose",
             .inputs = {2, 3},
             .attributes =
                 "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
             .infer = infer_conv_transpose,
             .bind = bind_conv_transpose,
             .work = convolution_work,
             .check = by_reading<auto_pad_of>},
    Operator{.name = "Col2Im",
             .inputs = {3, 3},
             .attributes = "dilations pads strides",
             .infer = infer_col2im,
             .bind = bind_col2im},
};

}  // namespace

std::span<const Operator> conv_transpose_operators() { return kOperators; }

}  // namespace sprat::ops
