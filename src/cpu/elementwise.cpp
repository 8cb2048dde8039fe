#include "core/strided.h"
#include "cpu/rows.h"
#include "cpu/work.h"
#include "ops/fused.h"

namespace sprat::cpu {

std::optional<Step> bind_activation(const Site& site, const Kernels& kernels) {
  const std::optional<Activation> activation = ops::as_activation(site.node());
  if (!activation) return std::nullopt;
  const int64_t count = element_count(site.output_shape());
  return Step{[=, &kernels, activation = *activation](const Frame& frame) {
    frame.team.for_ranges(count, kLeastFloats, [&](int64_t begin, int64_t end) {
      kernels.activate(activation, {frame.input<float>(0) + begin, 1, end - begin, 0},
                       frame.output<float>() + begin);
    });
  }};
}

std::optional<Step> bind_arithmetic(const Site& site, const Kernels& kernels) {
  using kernels::Arithmetic;
  const Node& node = site.node();
  const Arithmetic arithmetic = node.is("Add")   ? Arithmetic::kAdd
                                : node.is("Sub") ? Arithmetic::kSubtract
                                : node.is("Mul") ? Arithmetic::kMultiply
                                                 : Arithmetic::kDivide;
  const Shape shape = site.output_shape();
  const StridedLoop<3> loop(
      shape, {broadcast_strides(site.input_shape(0), shape.size()),
              broadcast_strides(site.input_shape(1), shape.size()), dense_strides(shape)});
  // Many rows shorter than a vector go faster in the plain loop.
  if (loop.row().size < 8 && loop.axes().size() > 1) return std::nullopt;
  return Step{[=, &kernels](const Frame& frame) {
    const StridedLoop<3>::Offsets steps = loop.row().strides;
    frame.team.for_ranges(loop.count(), kLeastFloats, [&](int64_t begin, int64_t end) {
      loop.for_each_row(begin, end, [&](const StridedLoop<3>::Offsets& at, int64_t length) {
        kernels.combine(arithmetic, {frame.input<float>(0) + at[0], steps[0]},
                        {frame.input<float>(1) + at[1], steps[1]}, length,
                        frame.output<float>() + at[2]);
      });
    });
  }};
}

// An image times one factor for each of its channels, as in a squeeze-and-excitation block.
std::optional<RowLayer> scaled_rows(const Site& site, const Kernels& kernels) {
  const Shape shape = site.output_shape();
  const size_t image = site.input_shape(0) == shape ? 0 : 1;
  if (shape.size() != 4 || site.input_shape(image) != shape ||
      site.input_shape(1 - image) != Shape{shape[0], 1, 1, shape[3]}) {
    return std::nullopt;
  }
  const auto along = [](int64_t size) { return kernels::Slide{size, size, 1, 1, 1, 0, 0}; };
  const kernels::Sweep sweep{along(shape[1]), along(shape[2]), shape[3]};
  const auto run = [=, &kernels](const RowCall& row) {
    const float* pixels = row.input + row.ring(sweep).row_offset(row.y);
    const float* factors = row.frame.input<float>(1 - image) + row.image * sweep.channels;
    for (int64_t at = 0; at < sweep.x.input * sweep.channels; at += sweep.channels) {
      kernels.combine(kernels::Arithmetic::kMultiply, {pixels + at, 1}, {factors, 1},
                      sweep.channels, row.output + at);
    }
  };
  return RowLayer{&site.node(), sweep, shape[0], shape[3], 1, run, 0, {}, image};
}

}  // namespace sprat::cpu
