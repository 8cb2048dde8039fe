#include "ops/attribute_checks.h"
#include "ops/product.h"
#include "ops/rules.h"
#include "ops/sliding.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

void infer_conv(Node& node) {
  const Value& x = *node.input(0);
  const Value& weights = *node.input(1);
  const Value* bias = node.input(2);
  expect_type<FloatTypes>(x);
  for (const Value* input : node.inputs) expect_same_type(x, input);
  expect_rank_at_least(weights, 3);
  const int64_t group = node.attributes.get<int64_t>("group", 1);
  const Dim filters = weights.shape[0];
  if (group < 1 || floor_div(filters, group) * group != filters) {
    fail(Fault::kModel, "{} filters cannot form {} groups", filters.example(), group);
  }
  if (x.rank() != weights.rank() || x.shape[1] != weights.shape[1] * group) {
    fail(Fault::kInput, "shape {} does not fit weights of shape {} with group {}",
         to_string(x.shape), to_string(weights.shape), group);
  }
  if (bias != nullptr && (bias->rank() != 1 || bias->shape[0] != filters)) {
    fail(Fault::kInput, "a bias of shape {} does not fit weights of shape {}",
         to_string(bias->shape), to_string(weights.shape));
  }
  const Ints kernel = pin(std::span(weights.shape).subspan(2));
  if (node.attributes.get<Ints>("kernel_shape", kernel) != kernel) {
    fail(Fault::kModel, "kernel_shape differs from the weights' shape {}",
         to_string(weights.shape));
  }
  node.attributes.set("group", group);
  Dims shape = settle_window(node, kernel);
  shape[1] = filters;
  node.output()->set_type(x.dtype, std::move(shape));
}

// For each group, the product of the weights, [filters, channels * taps], and what the taps see at
// each position, [channels * taps, positions].
template <class T>
struct Convolution {
  static_assert(Taps::kRun == kTileColumns);

  Taps taps;
  int64_t groups;
  int64_t filters;   // In each group.
  int64_t channels;  // Likewise.

  void operator()(const Frame& frame) const {
    taps.for_each_run(frame, [&](const Taps::Run& run) {
      for (int64_t group = 0; group < groups; ++group) {
        for (int64_t top = 0; top < filters; top += kTileRows) convolve(frame, run, group, top);
      }
    });
  }

  void convolve(const Frame& frame, const Taps::Run& run, int64_t group, int64_t top) const {
    const TileSize size{std::min(kTileRows, filters - top), run.length, channels * taps.count()};
    const int64_t filter = group * filters + top;
    const T* x = frame.input<T>(0) + (run.image * groups + group) * channels * taps.input_plane();
    const T* bias = frame.input<T>(2);
    T* y = frame.output<T>() + (run.image * groups * filters + filter) * taps.output_plane();
    multiply_tile<T>(
        size, {frame.input<T>(1) + filter * size.depth, size.depth, 1},
        [&](int64_t k, T* target) {
          const T* plane = x + k / taps.count() * taps.input_plane();
          const int64_t* offset = run.offsets + k % taps.count();
          for (int64_t j = 0; j < run.length; ++j, offset += taps.count()) {
            target[j] = *offset < 0 ? 0 : plane[*offset];
          }
        },
        [&](int64_t i, int64_t j, double sum) {
          y[i * taps.output_plane() + run.first + j] =
              static_cast<T>(bias != nullptr ? sum + bias[filter + i] : sum);
        });
  }
};

Step bind_conv(const Site& site) {
  const Taps taps(site);
  const int64_t groups = site.attributes().get<int64_t>("group");
  const Shape weights = site.input_shape(1);
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{Convolution<T>{taps, groups, weights[0] / groups, weights[1]},
                taps.scratch_bytes()};
  });
}

constexpr std::array kOperators{
    Operator{.name = "Conv",
             .inputs = {2, 3},
             .attributes = "auto_pad dilations group kernel_shape pads strides",
             .infer = infer_conv,
             .bind = bind_conv,
             .work = convolution_work,
             .check = by_reading<auto_pad_of>},
};

}  // namespace

std::span<const Operator> conv_operators() { return kOperators; }

}  // namespace sprat::ops
