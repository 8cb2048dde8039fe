#include "gpu/steps/tiled.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/checked.h"
#include "ops/fused.h"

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
constexpr std::array kTilings{Tiling{1, 1, 0.74, 0.45}, Tiling{2, 1, 0.88, 0.6},
                              Tiling{2, 2, 1.0, 0.75}};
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
      const int64_t turns = divide_up(tiles * tiling.splits, units);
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

// Finishes the output in place or, if there are `parts`, from their sum.
void add_epilogue(Builder& builder, const Tail& tail, const std::optional<Operand>& parts = {},
                  int64_t splits = 1) {
  const Shape shape = builder.site().output_shape();
  const int64_t columns = shape.empty() ? 1 : shape.back();
  const int64_t pack = pack_for({builder.output().dtype}, {columns});
  const int64_t packs = element_count(shape) / pack;
  Launch launch = Launch::over("epilogue", packs);
  launch.define("PACK", pack).input("parts", parts).number("splits", splits);
  tail.pass_to(launch.number("packs", packs).number("columns", columns), builder.output());
  builder.add(launch);
}

bool is_relu(const Activation& activation) {
  return activation.kind == Activation::Kind::kClamp && activation.alpha == 0 &&
         std::isinf(activation.beta);
}

}  // namespace

void Tail::pass_to(Launch& launch, const Operand& y) const {
  launch.output("y", y).input("bias", bias).input("residual", residual);
  launch.define("ACTIVATION", static_cast<int64_t>(activation.kind));
  launch.real("alpha", activation.alpha).real("beta", activation.beta);
}

Tail tail_of(const Builder& builder) {
  return {builder.optional_input(ops::kBiasInput), builder.optional_input(ops::kResidualInput),
          ops::fused_activation(builder.site().node())};
}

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

bool add_routine(Builder& builder, const std::variant<Product, Convolution>& problem,
                 const std::function<Operand()>& weights) {
  Host& host = builder.device().host();
  if (!host.facts().has_libraries || element_count(builder.site().input_shape(0)) == 0)
    return false;
  const bool is_product = std::holds_alternative<Product>(problem);
  if (std::string cause = host.missing_library(is_product ? Host::Library::kProducts
                                                          : Host::Library::kConvolutions);
      !cause.empty()) {
    builder.device().report({"library", is_product ? "cuBLASLt" : "cuDNN",
                             cause + "; until then slower kernels stand in"});
    return false;
  }

  const auto plan = [&](const Tail& taken) {
    const Address bias{taken.bias ? taken.bias->fixed.get() : nullptr};
    return std::visit(
        [&](auto with_tail) {
          with_tail.epilogue = {taken.residual.has_value(), is_relu(taken.activation)};
          return host.plan(with_tail, bias);
        },
        problem);
  };
  const Tail whole = tail_of(builder);
  Tail taken = whole;
  Tail left;
  if (taken.bias) {
    taken.bias = builder.rearranged(ops::kBiasInput, builder.output().dtype,
                                    builder.site().input_shape(ops::kBiasInput), {1});
  }
  if (!is_relu(whole.activation)) std::swap(taken.activation, left.activation);
  std::optional<Routine> routine = plan(taken);
  if (!routine) {
    taken = {};
    left = whole;
    routine = plan(taken);
  }
  if (!routine) return false;

  const Operand scratch = builder.scratch(DType::kUint8, routine->scratch_bytes);
  builder.step().tasks.emplace_back([run = std::move(routine->run), x = builder.input(0),
                                     w = weights(), taken, y = builder.output(),
                                     scratch](const Frame& frame) {
    run(frame.queue,
        {x.in(frame), w.in(frame), taken.residual ? taken.residual->in(frame) : Address{},
         y.in(frame), scratch.in(frame)});
  });
  if (left.bias || left.residual || left.activation.kind != Activation::Kind::kNone) {
    add_epilogue(builder, left);
  }
  return true;
}

}  // namespace sprat::gpu
