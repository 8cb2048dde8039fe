// Convolution and pooling, with channels last.
#include "gpu/steps/binders.h"
#include "gpu/steps/routines.h"
#include "gpu/steps/tiled.h"
#include "ops/fused.h"
#include "ops/window.h"

namespace sprat::gpu {
namespace {

using Pair = Convolution::Pair;

Pair pair_of(const Shape& sizes, size_t first = 0) { return {sizes[first], sizes[first + 1]}; }

// A launch of a kernel that includes kernels/window.cl.
Launch pixel_launch(const Builder& builder, std::string_view kernel, const Convolution& window,
                    int64_t pack) {
  const int64_t packs = element_count(builder.site().output_shape()) / pack;
  Launch launch = Launch::over(kernel, packs);
  launch.define("PACK", pack).number("packs", packs).input("x", builder.input(0));
  pass_window(launch, window);
  return launch;
}

// The file's weights [groups, filters, channels, taps], with those axes in the given order.
Operand weights_in_order(const Builder& builder, const Convolution& problem, DType dtype,
                         const Shape& order) {
  const Shape shape{problem.groups, problem.filters / problem.groups,
                    problem.channels / problem.groups, problem.kernel[0] * problem.kernel[1]};
  return builder.rearranged(ops::kWeightsInput, dtype, permuted(shape, order),
                            permuted(dense_strides(shape), order));
}

bool is_pointwise(const Convolution& problem) {
  return problem.groups == 1 && problem.kernel == Pair{1, 1} && problem.strides == Pair{1, 1} &&
         problem.input == problem.output;
}

void add_depthwise(Builder& builder, const Convolution& problem) {
  const int64_t pack =
      problem.filters == problem.channels ? pack_for({problem.dtype}, {problem.channels}) : 1;
  Launch launch = pixel_launch(builder, "depthwise", problem, pack);
  launch.input("weights", weights_in_order(builder, problem, problem.dtype, {2, 3, 0, 1}));
  tail_of(builder).pass_to(launch, builder.output());
  builder.add(launch);
}

}  // namespace

Convolution window_problem(const Site& site) {
  const Shape input = site.input_shape(0);
  const Shape output = site.output_shape();
  const ops::Window window = ops::window_of(site);
  return {.dtype = site.output_dtype(),
          .batch = input[0],
          .channels = input[3],
          .filters = output[3],
          .groups = site.attributes().get<int64_t>("group", 1),
          .input = pair_of(input, 1),
          .output = pair_of(output, 1),
          .kernel = pair_of(window.kernel),
          .strides = pair_of(window.strides),
          .dilations = pair_of(window.dilations),
          .pad_begin = pair_of(window.pad_begin),
          .pad_end = pair_of(window.pad_end)};
}

void pass_window(Launch& launch, const Convolution& window) {
  launch.number("channels", window.channels)
      .number("filters", window.filters)
      .numbers("input_size", window.input)
      .numbers("output_size", window.output)
      .numbers("window", window.kernel)
      .numbers("strides", window.strides)
      .numbers("dilations", window.dilations)
      .numbers("padding", window.pad_begin);
}

void bind_convolution(Builder& builder) {
  const Convolution problem = window_problem(builder.site());
  const int64_t rows = problem.batch * problem.output[0] * problem.output[1];
  const int64_t channels = problem.channels / problem.groups;
  const int64_t columns = problem.filters / problem.groups;
  const int64_t depth = channels * problem.kernel[0] * problem.kernel[1];
  builder.step().work = rows * problem.filters * depth;
  if (problem.groups > 1 && channels == 1) return add_depthwise(builder, problem);

  const auto weights = [&](bool depth_last) {
    return weights_in_order(builder, problem, problem.dtype,
                            depth_last ? Shape{0, 1, 3, 2} : Shape{0, 3, 2, 1});
  };
  if (is_pointwise(problem)) {
    Product product{.dtype = problem.dtype, .rows = rows, .columns = columns, .depth = depth};
    product.transposed = library_wants_depth_last(problem.dtype);
    if (add_routine(builder, product, [&] { return weights(product.transposed); })) return;
    return add_tiled(builder, {rows, columns, depth, Axes({}, {{}, {}})}, weights(false));
  }
  if (add_routine(builder, problem, [&] { return weights(true); })) return;
  const Axes groups({problem.groups}, {{channels}, {depth * columns}});
  add_tiled(builder, {rows, columns, depth, groups, &problem}, weights(false));
}

void bind_pool(Builder& builder) {
  const Convolution window = window_problem(builder.site());
  Pair counted_begin = {};
  Pair counted_end = window.input;
  if (builder.attributes().get<int64_t>("count_include_pad", 0) != 0) {
    for (const size_t axis : {0, 1}) {
      counted_begin[axis] -= window.pad_begin[axis];
      counted_end[axis] += window.pad_end[axis];
    }
  }
  const int64_t pack = pack_for({builder.input(0).dtype}, {window.channels});
  builder.add(pixel_launch(builder, "pool", window, pack)
                  .define("AVERAGE", builder.site().node().is("AveragePoolNhwc"))
                  .numbers("counted_begin", counted_begin)
                  .numbers("counted_end", counted_end)
                  .output("y", builder.output()));
}

}  // namespace sprat::gpu
