#include "cpu/product.h"

#include "core/strided.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::Kernels;

PackedWeights pack(const Kernels& kernels, const Tensor& tensor, const WeightLayout& layout,
                   const Allocator& allocator) {
  const int64_t depth = layout.depth;
  const int64_t group_floats = kernels.packed_floats(depth, layout.columns);
  PackedWeights packed{
      allocator.allocate(byte_size(DType::kFloat32, Shape{layout.groups, group_floats}),
                         "the weights"),
      group_floats};
  float* panel = packed.buffer.data<float>();
  const float* weights = tensor.data<float>();
  if (layout.taps == 0) {
    kernels.pack({weights, depth, layout.columns, layout.columns}, panel);
    return packed;
  }
  const int64_t channels = depth / layout.taps;
  const Buffer by_channel =
      allocator.allocate(depth * kernels.panel * sizeof(float), "the weights");
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += kernels.panel) {
      const int64_t width = std::min(kernels.panel, layout.columns - column);
      kernels.pack({weights, depth, width, 1, depth}, by_channel.data<float>());
      weights += width * depth;
      for (int64_t tap = 0; tap < layout.taps; ++tap, panel += channels * kernels.panel) {
        kernels.pack({by_channel.data<float>() + tap * kernels.panel, channels, kernels.panel,
                      layout.taps * kernels.panel},
                     panel);
      }
    }
  }
  return packed;
}

Tensor unpack(const PackedWeights& packed, int64_t panel, const WeightLayout& layout,
              const Shape& shape, const Allocator& allocator) {
  Tensor tensor(DType::kFloat32, shape, allocator, "the weights");
  const int64_t taps = std::max<int64_t>(layout.taps, 1);
  const int64_t channels = layout.depth / taps;
  const Shape strides =
      layout.taps == 0 ? Shape{0, layout.columns, 1} : Shape{1, taps, layout.depth};
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += panel) {
      const StridedLoop<2> loop =
          copy_loop(Shape{taps, channels, std::min(panel, layout.columns - column)}, sizeof(float),
                    strides, {channels * panel, panel, 1});
      copy_strided(loop, sizeof(float),
                   tensor.data<float>() + (group * layout.columns + column) * strides[2],
                   packed.group(group) + column * layout.depth, 0, loop.count());
    }
  }
  return tensor;
}

// Weights that fit in the cache can be swept for every few rows, so that the result is written
// in order. Larger ones are worth many rows a visit.
int64_t rows_per_block(int64_t depth, int64_t columns) {
  constexpr int64_t kTile = kernels::kTileRows;
  if (depth * columns <= cache_floats()) return 8 * kTile;
  return std::clamp(cache_floats() / std::min<int64_t>(depth, 512), 8 * kTile, 24 * kTile);
}

}  // namespace

std::shared_ptr<const PackedWeights> pack_weights(const Site& site, const Kernels& kernels,
                                                  const WeightLayout& layout) {
  const Constant& weights = *site.node().input(ops::kWeightsInput)->constant;
  const Allocator& allocator = site.allocator();
  return weights.packed(
      fmt::format("panels {} {} {}", kernels.panel, layout.groups, layout.taps),
      [&](const Tensor& tensor) { return pack(kernels, tensor, layout, allocator); },
      [panel = kernels.panel, layout, shape = weights.shape(), allocator](
          const PackedWeights& packed) { return unpack(packed, panel, layout, shape, allocator); });
}

kernels::Epilogue epilogue_of(const Frame& frame, const Activation& activation) {
  return {frame.input<float>(ops::kBiasInput), frame.input<float>(ops::kResidualInput), activation};
}

// Each thread reads the whole of the operand that is not split, so the larger one is.
Blocks::Blocks(const Kernels& kernels, int64_t rows, int64_t depth, int64_t columns, int threads)
    : rows_(rows, kernels::kTileRows, divide_up(rows, rows_per_block(depth, columns))),
      columns_(columns, kernels.panel, 1) {
  // Few rows go at the speed of reading the weights, which is that of a whole tile.
  const double multiplies = static_cast<double>(std::max(rows, kernels::kTileRows)) *
                            static_cast<double>(depth) * static_cast<double>(columns);
  const int64_t tasks = task_count(multiplies, threads);
  if (rows_.parts() >= tasks) return;
  if (rows >= columns) {
    rows_ = {rows, kernels::kTileRows, std::min(tasks, divide_up<int64_t>(rows, 24))};
    if (rows_.parts() >= tasks / 2) return;
  }
  const int64_t unit = rows <= 2 ? 4 * kernels.panel : kernels.panel;
  columns_ = {columns, unit, round_up<int64_t>(divide_up(tasks, rows_.parts()), threads)};
}

kernels::Product Blocks::block(const kernels::Product& whole, int64_t task) const {
  const Range down = rows(task);
  const Range across = columns(task);
  const int64_t offset = down.begin * whole.c_stride + across.begin;
  return {.a = whole.a + down.begin * whole.a_stride,
          .a_stride = whole.a_stride,
          .panels = whole.panels + across.begin * whole.depth,
          .c = whole.c + offset,
          .c_stride = whole.c_stride,
          .rows = down.size(),
          .depth = whole.depth,
          .columns = across.size(),
          .epilogue = whole.epilogue.at(offset, across.begin)};
}

}  // namespace sprat::cpu
