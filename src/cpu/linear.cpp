// A matrix product whose weights are packed once.
#include "cpu/binders.h"
#include "cpu/layer_product.h"
#include "cpu/live_tokens.h"
#include "ops/fused.h"

namespace sprat::cpu {

std::optional<Step> bind_linear(const Site& site, const Kernels& kernels) {
  const int64_t depth = site.input_shape(0).back();
  const Shape shape = site.output_shape();
  const int64_t columns = shape.back();
  const int64_t rows = element_count(shape) / columns;
  const LayerProduct product(site, kernels,
                             {1, depth, columns, site.attributes().get<int64_t>("transposed")});
  const Method usual = product.dense_method(rows);
  const Blocks usual_blocks = product.blocks(rows, site.threads(), usual);
  const ThreadScratch scratch(product.scratch_floats(Blocks::bound_on_rows(rows)));
  const Activation activation = ops::fused_activation(site.node());
  const auto run = [=, live = LiveShare(site)](const Frame& frame) {
    const int64_t count = live.of(frame, rows);
    const Method method = product.method(count, {frame.input<float>(0), count, depth, depth});
    const Blocks blocks = count == rows && method == usual
                              ? usual_blocks
                              : product.blocks(count, frame.team.threads(), method);
    for_each_product(frame.team, blocks.count(), [&](int64_t task, int thread) {
      const Range down = blocks.rows(task);
      product.multiply({frame.input<float>(0) + down.begin * depth, depth, down.size(),
                        frame.output<float>() + down.begin * columns,
                        epilogue_of(frame, activation).at(down.begin * columns, 0)},
                       0, blocks.columns(task), method, scratch.of(frame.scratch, thread));
    });
  };
  return Step{run, scratch.bytes(site.threads()), 1 << ops::kWeightsInput};
}

}  // namespace sprat::cpu
