#include <algorithm>

#include "core/strided.h"
#include "cpu/binders.h"
#include "cpu/work.h"

namespace sprat::cpu {

// A transpose that moves the last axis is a batch of matrix transposes, between the axis that is
// contiguous in the input and the one that is in the output.
std::optional<Step> bind_transpose(const Site& site, const Kernels& kernels) {
  using Loop = StridedLoop<2>;
  const Shape shape = site.output_shape();
  const Loop whole(shape, {dense_strides(shape), permuted(dense_strides(site.input_shape(0)),
                                                          site.attributes().get<Ints>("perm"))});
  std::vector<Loop::Axis> axes = whole.axes();
  const Loop::Axis rows = axes.back();
  axes.pop_back();
  const auto contiguous = std::find_if(axes.begin(), axes.end(),
                                       [](const Loop::Axis& axis) { return axis.strides[1] == 1; });
  // If the last axis stays, the plain code already copies whole rows.
  if (contiguous == axes.end()) return std::nullopt;
  const Loop::Axis columns = *contiguous;
  axes.erase(contiguous);

  Shape batch;
  std::array<Shape, 2> strides;
  for (const Loop::Axis& axis : axes) {
    batch.push_back(axis.size);
    for (size_t k = 0; k < strides.size(); ++k) strides[k].push_back(axis.strides[k]);
  }
  const Loop matrices(batch, strides);
  // A task is a band of the output's rows, narrow enough to keep its lines in the cache.
  const int64_t band =
      std::min(columns.size, round_up<int64_t>(grain_for(std::min<int64_t>(rows.size, 64)), 16));
  const int64_t bands = divide_up(columns.size, band);

  const auto transpose_band = [=, &kernels](const Frame& frame, int64_t task) {
    const int64_t first = task % bands * band;
    matrices.for_each_row(
        task / bands, task / bands + 1, [&](const Loop::Offsets& at, int64_t /*one*/) {
          kernels.transpose({frame.input<float>(0) + at[1] + first, rows.size,
                             std::min(band, columns.size - first), rows.strides[1]},
                            frame.output<float>() + at[0] + first * columns.strides[0],
                            columns.strides[0]);
        });
  };
  return Step{[=, tasks = matrices.count() * bands](const Frame& frame) {
    frame.team.for_ranges(tasks, grain_for(band * rows.size), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) transpose_band(frame, task);
    });
  }};
}

}  // namespace sprat::cpu
