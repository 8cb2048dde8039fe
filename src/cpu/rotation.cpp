// Rotary embeddings.
#include "core/strided.h"
#include "cpu/binders.h"
#include "cpu/work.h"
#include "kernels/row_kernels.h"
#include "ops/rules.h"

namespace sprat::cpu {

std::optional<Step> bind_rotation(const Site& site, const Kernels& kernels) {
  Shape rows = site.output_shape();
  Shape angles = site.input_shape(1);
  const int64_t pairs = angles.back();
  rows.pop_back();
  angles.pop_back();
  const StridedLoop<2> loop(rows, {dense_strides(rows), broadcast_strides(angles, rows.size())});
  const bool are_neighbours = ops::flag(site.attributes(), "interleaved");
  return Step{[=, rotate = row_kernels(kernels).rotate](const Frame& frame) {
    const auto rotate_rows = [&](const StridedLoop<2>::Offsets& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        const int64_t row = (at[0] + i) * 2 * pairs;
        const int64_t angle = (at[1] + i * loop.row().strides[1]) * pairs;
        rotate({frame.input<float>(0) + row, frame.input<float>(1) + angle,
                frame.input<float>(2) + angle, pairs, are_neighbours},
               frame.output<float>() + row);
      }
    };
    // Where each head goes through all the angles, a task takes some angles through every head.
    const bool is_by_angles = loop.row().strides[1] != 0 && loop.row().size >= 64;
    const int64_t length = is_by_angles ? loop.row().size : loop.count();
    const int64_t grain = grain_for(pairs * (loop.count() / length));
    frame.team.for_ranges(length, grain, [&](int64_t begin, int64_t end) {
      for (int64_t first = 0; first < loop.count(); first += length) {
        loop.for_each_row(first + begin, first + end, rotate_rows);
      }
    });
  }};
}

}  // namespace sprat::cpu
