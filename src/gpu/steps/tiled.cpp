#include "gpu/steps/tiled.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/checked.h"

namespace sprat::gpu {
namespace {

// As in kernels/tile.cl.
constexpr int64_t kBlock = 64;
constexpr int64_t kTileDepth = 16;
constexpr int kTileThreads = 256;

struct Tiling {
  int64_t row_blocks;
  int64_t column_blocks;
  double speed;        // Relative to the largest tile's, which reads least for each multiply-add.
  double speed_alone;  // When a compute unit has only one tile, and so idles at each barrier.
  int64_t splits = 1;
};

// These speeds and costs are an H100's. Costs are in the multiply-adds of one compute unit.
constexpr std::array kTilings{Tiling{1, 1, 0.68, 0.5}, Tiling{2, 1, 0.88, 0.7},
                              Tiling{2, 2, 1.0, 0.85}};
constexpr int64_t kDepthOfStartAndEnd = 40;
constexpr double kCostOfLaunch = 300'000;
constexpr double kCostOfPartialSum = 60;
constexpr int64_t kMostSplits = 32;

int64_t split_depth_of(const TiledProblem& problem, int64_t splits) {
  return round_up(divide_up(problem.depth, splits), kTileDepth);
}

// The busiest compute unit sets the time, so small tiles or a split depth win where large tiles
// would leave some units idle.
Tiling choose_tiling(const TiledProblem& problem, int64_t matrices, int64_t units) {
  Tiling best = kTilings[0];
  double least = std::numeric_limits<double>::infinity();
  for (Tiling tiling : kTilings) {
    const int64_t rows = kBlock * tiling.row_blocks;
    const int64_t columns = kBlock * tiling.column_blocks;
    const int64_t tiles =
        matrices * divide_up(problem.rows, rows) * divide_up(problem.columns, columns);
    const int64_t most_splits = matrices > 1 || tiles > 4 * units ? 1 : kMostSplits;
    for (; tiling.splits <= most_splits; ++tiling.splits) {
      int64_t turns = divide_up(tiles * tiling.splits, units);
      // The largest tiles start and end in pairs.
      if (tiling.column_blocks == 2 && turns > 1) turns = round_up<int64_t>(turns, 2);
      const int64_t depth = split_depth_of(problem, tiling.splits) + kDepthOfStartAndEnd;
      double cost = static_cast<double>(turns * rows * columns * depth) /
                    (turns == 1 ? tiling.speed_alone : tiling.speed);
      if (tiling.splits > 1) {
        cost += kCostOfLaunch +
                kCostOfPartialSum * tiling.splits * problem.rows * problem.columns / units;
      }
      if (cost < least) std::tie(best, least) = std::pair(tiling, cost);
    }
  }
  return best;
}

}  // namespace

void add_tiled(Builder& builder, const TiledProblem& problem, const Operand& weights) {
  const int64_t matrices = element_count(problem.batch.sizes);
  const Tiling tiling =
      choose_tiling(problem, matrices, builder.device().host().facts().compute_units);
  const int64_t split_depth = split_depth_of(problem, tiling.splits);
  const int64_t splits = tiling.splits;
  const Shape tiles{matrices, splits, divide_up(problem.rows, kBlock * tiling.row_blocks),
                    divide_up(problem.columns, kBlock * tiling.column_blocks)};

  const Convolution* convolution = problem.convolution;
  const int64_t run = convolution ? convolution->channels / convolution->groups : problem.depth;
  Launch launch("product", {element_count(tiles), kTileThreads});
  launch.define("ROW_BLOCKS", tiling.row_blocks)
      .define("COLUMN_BLOCKS", tiling.column_blocks)
      .define("DEPTH_PACK", pack_for({}, {run}))
      .define("COLUMN_PACK", pack_for({}, {problem.columns}))
      .define("RANK", problem.batch.rank())
      .input("x", builder.input(0))
      .input("weights", weights)
      .numbers("tiles", tiles)
      .number("rows", problem.rows)
      .number("columns", problem.columns)
      .number("depth", problem.depth)
      .number("split_depth", split_depth)
      .numbers("batch_sizes", problem.batch.sizes)
      .numbers("x_batch_strides", problem.batch.strides[0])
      .numbers("weights_batch_strides", problem.batch.strides[1])
      .number("y_batch_stride", convolution ? problem.columns : problem.rows * problem.columns)
      .number("y_row_stride", convolution ? convolution->filters : problem.columns);
  if (convolution != nullptr) {
    launch.define("CONVOLUTION", 1).number("group_channels", std::max<int64_t>(run, 1));
    pass_window(launch, *convolution);
  }

  if (splits == 1) {
    tail_of(builder).pass_to(launch, builder.output());
    return builder.add(launch);
  }
  const Operand parts = builder.scratch(DType::kFloat32, splits * problem.rows * problem.columns);
  Tail{}.pass_to(launch, parts);
  builder.add(launch);
  add_epilogue(builder, tail_of(builder), parts, splits);
}

}  // namespace sprat::gpu
