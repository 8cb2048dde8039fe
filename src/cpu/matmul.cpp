// A matrix product whose operands are both new in each run.
#include "core/strided.h"
#include "cpu/binders.h"
#include "cpu/product.h"

namespace sprat::cpu {

std::optional<Step> bind_matmul(const Site& site, const Kernels& kernels) {
  Shape a = site.input_shape(0);
  Shape b = site.input_shape(1);
  if (a.size() < 2 || b.size() < 2 || a.back() == 0) return std::nullopt;
  const int64_t rows = a.rbegin()[1];
  const int64_t depth = a.back();
  const int64_t columns = b.back();
  Shape batch = site.output_shape();
  for (Shape* shape : {&a, &b, &batch}) shape->resize(shape->size() - 2);
  const StridedLoop<2> pairs(
      batch, {broadcast_strides(a, batch.size()), broadcast_strides(b, batch.size())});

  // Each task packs the columns that it needs, so none waits for another.
  const Blocks blocks(kernels, rows, depth, columns,
                      static_cast<int>(divide_up<int64_t>(site.threads(), pairs.count())),
                      Method::kDirect, Weights::kUnpacked);
  const int64_t width =
      std::min(blocks.most_columns(), round_up(divide_up(cache_floats(), depth), kernels.panel));
  const ThreadScratch scratch(kernels.packed_floats(depth, width));
  const auto run_task = [=, &kernels](const Frame& frame, int64_t task, int thread) {
    const int64_t pair = task / blocks.count();
    pairs.for_each_row(pair, pair + 1, [&](const StridedLoop<2>::Offsets& at, int64_t /*length*/) {
      const Range down = blocks.rows(task % blocks.count());
      const Range across = blocks.columns(task % blocks.count());
      float* panels = scratch.of(frame.scratch, thread);
      for (int64_t column = across.begin; column < across.end; column += width) {
        const int64_t count = std::min(width, across.end - column);
        kernels.pack(
            {frame.input<float>(1) + at[1] * depth * columns + column, depth, count, columns},
            panels);
        kernels.multiply({frame.input<float>(0) + (at[0] * rows + down.begin) * depth,
                          depth,
                          panels,
                          frame.output<float>() + (pair * rows + down.begin) * columns + column,
                          columns,
                          down.size(),
                          depth,
                          count,
                          {},
                          /*is_scratch=*/true});
      }
    });
  };
  return Step{.run =
                  [=](const Frame& frame) {
                    for_each_product(
                        frame.team, pairs.count() * blocks.count(),
                        [&](int64_t task, int thread) { run_task(frame, task, thread); });
                  },
              .scratch_bytes = scratch.bytes(site.threads())};
}

}  // namespace sprat::cpu
