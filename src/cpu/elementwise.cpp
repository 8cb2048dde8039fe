#include "core/strided.h"
#include "cpu/live_tokens.h"
#include "cpu/rows.h"
#include "cpu/work.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::Arithmetic;

std::optional<Arithmetic> arithmetic_of(const Node& node) {
  if (node.is("Add")) return Arithmetic::kAdd;
  if (node.is("Sub")) return Arithmetic::kSubtract;
  if (node.is("Mul")) return Arithmetic::kMultiply;
  return node.is("Div") ? std::optional(Arithmetic::kDivide) : std::nullopt;
}

}  // namespace

std::optional<Step> bind_activation(const Site& site, const Kernels& kernels) {
  const std::optional<Activation> activation = ops::as_activation(site.node());
  if (!activation) return std::nullopt;
  const int64_t count = element_count(site.output_shape());
  return Step{[=, &kernels, activation = *activation, live = LiveShare(site)](const Frame& frame) {
    frame.team.for_ranges(live.of(frame, count), kLeastFloats, [&](int64_t begin, int64_t end) {
      kernels.activate(activation, {frame.input<float>(0) + begin, 1, end - begin, 0},
                       frame.output<float>() + begin);
    });
  }};
}

std::optional<Step> bind_arithmetic(const Site& site, const Kernels& kernels) {
  const Arithmetic arithmetic = *arithmetic_of(site.node());
  const Shape shape = site.output_shape();
  const StridedLoop<3> loop(
      shape, {broadcast_strides(site.input_shape(0), shape.size()),
              broadcast_strides(site.input_shape(1), shape.size()), dense_strides(shape)});
  // Many rows shorter than a vector go faster in the plain loop, which knows of no packed tokens.
  if (loop.row().size < 8 && loop.axes().size() > 1 && !site.has_input(ops::kLiveInput)) {
    return std::nullopt;
  }
  return Step{[=, &kernels, live = LiveShare(site)](const Frame& frame) {
    const StridedLoop<3>::Offsets steps = loop.row().strides;
    frame.team.for_ranges(
        live.of(frame, loop.count()), kLeastFloats, [&](int64_t begin, int64_t end) {
          loop.for_each_row(begin, end, [&](const StridedLoop<3>::Offsets& at, int64_t length) {
            kernels.combine(arithmetic, {frame.input<float>(0) + at[0], steps[0]},
                            {frame.input<float>(1) + at[1], steps[1]}, length,
                            frame.output<float>() + at[2]);
          });
        });
  }};
}

// An activation, or arithmetic between an image and a number for each of its channels.
std::optional<RowLayer> elementwise_rows(const Site& site, const Kernels& kernels) {
  const Shape shape = site.output_shape();
  if (shape.size() != 4) return std::nullopt;
  RowLayer layer = pixel_by_pixel(site, shape[3]);
  const kernels::Sweep sweep = layer.sweep;
  const int64_t floats = layer.row_floats();
  if (const std::optional<Activation> activation = ops::as_activation(site.node())) {
    layer.run = [=, &kernels](const RowCall& row) {
      kernels.activate(*activation, {row.input + row.ring(sweep).row_offset(row.y), 1, floats, 0},
                       row.output);
    };
    return layer;
  }

  const std::optional<Arithmetic> arithmetic = arithmetic_of(site.node());
  if (!arithmetic) return std::nullopt;
  const size_t image = layer.image_input = site.input_shape(0) == shape ? 0 : 1;
  const Shape strides = broadcast_strides(site.input_shape(1 - image), shape.size());
  if (site.input_shape(image) != shape || strides[1] != 0 || strides[2] != 0 || strides[3] != 1) {
    return std::nullopt;
  }
  layer.run = [=, &kernels, image_stride = strides[0]](const RowCall& row) {
    std::array<kernels::RowOperand, 2> operands{};
    operands[1 - image] = {row.frame.input<float>(1 - image) + row.image * image_stride, 1};
    const float* pixels = row.input + row.ring(sweep).row_offset(row.y);
    for (int64_t at = 0; at < floats; at += sweep.channels) {
      operands[image] = {pixels + at, 1};
      kernels.combine(*arithmetic, operands[0], operands[1], sweep.channels, row.output + at);
    }
  };
  return layer;
}

}  // namespace sprat::cpu
