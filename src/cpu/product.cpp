#include "cpu/product.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "core/strided.h"
#include "ops/fused.h"

namespace sprat::cpu {
namespace {

using kernels::Kernels;

PackedWeights pack(const Site& site, const Kernels& kernels, const Tensor& tensor,
                   const WeightLayout& layout) {
  const int64_t depth = layout.depth;
  const int64_t group_floats = kernels.packed_floats(depth, layout.columns);
  PackedWeights packed{
      site.allocator().allocate(byte_size(DType::kFloat32, Shape{layout.groups, group_floats}),
                                "the weights"),
      group_floats};
  const int64_t panels = divide_up(layout.columns, kernels.panel);
  const auto pack_panel = [&](int64_t index, float* scratch) {
    const int64_t column = index % panels * kernels.panel;
    const int64_t width = std::min(kernels.panel, layout.columns - column);
    const float* weights = tensor.data<float>();
    float* panel = packed.buffer.data<float>() + index * depth * kernels.panel;
    if (layout.taps == 0)
      return kernels.pack({weights + column, depth, width, layout.columns}, panel);
    weights += (index / panels * layout.columns + column) * depth;
    pack_by_tap(kernels, weights, width, depth / layout.taps, layout.taps, scratch, panel);
  };
  std::atomic<bool> is_finite = true;
  for_each_panel(site, layout.groups * panels, depth * kernels.panel,
                 [&](int64_t index, float* scratch) {
                   pack_panel(index, scratch);
                   const float* panel = packed.buffer.data<float>() + index * depth * kernels.panel;
                   kernels.sum_rows({panel, depth, kernels.panel, kernels.panel}, 1, scratch);
                   if (!std::isfinite(std::reduce(scratch, scratch + kernels.panel)))
                     is_finite = false;
                 });
  packed.is_finite = is_finite;
  return packed;
}

PackedWeights pack_and_balance(const Site& site, const Kernels& kernels, const Tensor& tensor,
                               const WeightLayout& layout) {
  PackedWeights packed = pack(site, kernels, tensor, layout);
  balance(site, kernels, layout, packed);
  if (packed.balance) return packed;
  packed = {};
  return pack(site, kernels, tensor, layout);
}

Tensor unpack(const PackedWeights& packed, int64_t panel, const WeightLayout& layout,
              const Shape& shape, const Allocator& allocator) {
  Tensor tensor(DType::kFloat32, shape, allocator, "the weights");
  const Buffer unscaled =
      allocator.allocate(packed.balance ? layout.depth * panel * sizeof(float) : 0, "the weights");
  const int64_t taps = std::max<int64_t>(layout.taps, 1);
  const int64_t channels = layout.depth / taps;
  const Shape strides =
      layout.taps == 0 ? Shape{0, layout.columns, 1} : Shape{1, taps, layout.depth};
  for (int64_t group = 0; group < layout.groups; ++group) {
    for (int64_t column = 0; column < layout.columns; column += panel) {
      const StridedLoop<2> loop =
          copy_loop(Shape{taps, channels, std::min(panel, layout.columns - column)}, sizeof(float),
                    strides, {channels * panel, panel, 1});
      const float* from = packed.group(group) + column * layout.depth;
      if (packed.balance) {
        for (int64_t i = 0; i < layout.depth * panel; i += panel) {
          std::transform(from + i, from + i + panel, packed.balance->scales + column,
                         unscaled.data<float>() + i, std::multiplies());
        }
        from = unscaled.data<float>();
      }
      copy_strided(loop, sizeof(float),
                   tensor.data<float>() + (group * layout.columns + column) * strides[2], from, 0,
                   loop.count());
    }
  }
  return tensor;
}

std::shared_ptr<const PackedWeights> held_as(std::string_view form, decltype(pack)* make,
                                             const Site& site, const Kernels& kernels,
                                             const WeightLayout& layout) {
  const Constant& weights = *site.node().input(ops::kWeightsInput)->constant;
  const Allocator& allocator = site.allocator();
  return weights.packed(
      fmt::format("{} {} {} {}", form, kernels.panel, layout.groups, layout.taps),
      [&](const Tensor& tensor) { return make(site, kernels, tensor, layout); },
      [panel = kernels.panel, layout, shape = weights.shape(), allocator](
          const PackedWeights& packed) { return unpack(packed, panel, layout, shape, allocator); });
}

// Both kinds of tile divide these.
constexpr int64_t kFewRows = 48;
constexpr int64_t kManyRows = 144;

// Weights that fit in the cache can be swept for every few rows, so that the result is written
// in order. Larger ones are worth many rows a visit.
int64_t rows_per_block(int64_t depth, int64_t columns) {
  if (depth * columns <= cache_floats()) return kFewRows;
  return std::clamp(cache_floats() / std::min<int64_t>(depth, 512), kFewRows, kManyRows);
}

}  // namespace

void pack_by_tap(const Kernels& kernels, const float* weights, int64_t filters, int64_t channels,
                 int64_t taps, float* scratch, float* panel) {
  const int64_t width = kernels.panel;
  kernels.pack({weights, channels * taps, filters, 1, channels * taps},
               taps == 1 ? panel : scratch);
  for (int64_t tap = 0; taps > 1 && tap < taps; ++tap) {
    kernels.pack({scratch + tap * width, channels, width, taps * width},
                 panel + tap * channels * width);
  }
}

void for_each_panel(const Site& site, int64_t panels, int64_t floats,
                    const std::function<void(int64_t panel, float* scratch)>& body) {
  // Most of the time goes in taking fresh pages, so threads start far apart.
  constexpr int64_t kFloatsPerThread = 1 << 16;
  const auto threads = static_cast<int>(std::clamp<int64_t>(
      panels * floats / kFloatsPerThread, 1, std::min<int64_t>(site.threads(), panels)));
  const ThreadScratch scratch(floats);
  const Buffer buffer = site.allocator().allocate(scratch.bytes(threads), "the weights");
  Team(threads).for_each(
      panels, [&](int64_t panel, int thread) { body(panel, scratch.of(buffer.data(), thread)); });
}

std::shared_ptr<const PackedWeights> pack_weights(const Site& site, const Kernels& kernels,
                                                  const WeightLayout& layout) {
  return held_as("panels", pack, site, kernels, layout);
}

// In a smaller product, balancing the rows costs what the pairs save.
bool gains_from_pairs(const Kernels& kernels, const WeightLayout& layout) {
  return kernels.gains_from_pairs && layout.groups == 1 && layout.depth >= 96 &&
         layout.depth % kernels::kPairedRun == 0 && layout.columns >= 128;
}

// Fewer go at the speed of reading the weights.
bool has_rows_for_pairs(int64_t rows) { return rows >= 6 * kernels::kPairedRows; }

void balance(const Site& site, const Kernels& kernels, const WeightLayout& layout,
             PackedWeights& packed) {
  const auto floats = [&](int64_t count) {
    return site.allocator().allocate(count * sizeof(float), "the weights");
  };
  packed.notes = floats(kernels.balance_floats(layout.depth, layout.columns));
  packed.balance = kernels.balance_weights(packed.buffer.data<float>(), layout.depth,
                                           layout.columns, packed.notes.data<float>(),
                                           floats(layout.depth * kernels.panel).data<float>());
}

std::shared_ptr<const PackedWeights> pack_balanced_weights(const Site& site, const Kernels& kernels,
                                                           const WeightLayout& layout) {
  return gains_from_pairs(kernels, layout)
             ? held_as("balanced panels", pack_and_balance, site, kernels, layout)
             : pack_weights(site, kernels, layout);
}

kernels::Epilogue epilogue_of(const Frame& frame, const Activation& activation) {
  return {frame.input<float>(ops::kBiasInput), frame.input<float>(ops::kResidualInput), activation};
}

// Threads share out the rows if there are enough. The steps before and after then find their rows
// in the same core's cache, which is worth more than reading the weights only once.
Blocks::Blocks(const Kernels& kernels, int64_t rows, int64_t depth, int64_t columns, int threads,
               Method method, Weights weights)
    : rows_(rows, 1, 1), columns_(columns, kernels.panel, 1) {
  // Rows that skip their zeros take half the time, so twice as many must hide that of the weights.
  // Likewise where the weights take twice the time.
  const int64_t least_rows = method == Method::kSparse || weights == Weights::kCoded ? 48 : 24;
  // A wide product is cut into columns alone, so that none is packed twice.
  const bool keeps_rows = weights == Weights::kUnpacked && rows <= 128 && columns >= 16 * rows;
  int sharing = keeps_rows ? 1 : threads;
  while (sharing > 1 && (threads % sharing != 0 || rows < sharing * least_rows)) --sharing;
  const int64_t block = weights == Weights::kCoded ? kManyRows : rows_per_block(depth, columns);
  rows_ = {rows, method == Method::kPaired ? kernels::kPairedRows : kernels::kTileRows,
           keeps_rows ? 1 : round_up<int64_t>(divide_up(rows, block), sharing)};

  // Few rows go at the speed of reading the weights, which is that of a whole tile.
  const double multiplies = static_cast<double>(std::max(rows, kernels::kTileRows)) *
                            static_cast<double>(depth) * static_cast<double>(columns);
  const int64_t tasks = task_count(multiplies, threads);
  if (rows_.parts() >= tasks) return;
  // Every task reads all of its rows, and but for the direct method it also copies them.
  const int64_t worthwhile = divide_up<int64_t>(columns, method == Method::kDirect ? 128 : 768);
  const int64_t parts = std::min(divide_up(tasks, rows_.parts()), worthwhile);
  const int64_t unit = rows <= 2 ? 4 * kernels.panel : kernels.panel;
  columns_ = {columns, unit, round_up<int64_t>(parts, threads / sharing)};
}

int64_t Blocks::bound_on_rows(int64_t rows) {
  return std::min(rows, kManyRows + kernels::kTileRows);
}

}  // namespace sprat::cpu
