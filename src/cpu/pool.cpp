#include <cmath>

#include "cpu/conv.h"
#include "cpu/work.h"

namespace sprat::cpu {

std::optional<RowLayer> pool_rows(const Site& site, const Kernels& kernels) {
  using kernels::Pooling;
  const bool counts_padding = site.attributes().get<int64_t>("count_include_pad", 0) != 0;
  const Pooling average = counts_padding ? Pooling::kAverageWithPadding : Pooling::kAverage;
  const Pooling pooling = site.node().is("MaxPoolNhwc") ? Pooling::kMax : average;
  const kernels::Sweep sweep = sweep_of(site);
  const auto run = [=, &kernels, stretches = Stretches(sweep)](const RowCall& row) {
    stretches.for_each(row, [&](const kernels::Sweep& part, int64_t offset) {
      kernels.pool(pooling, part, row.input, {row.y, row.y + 1}, row.output + offset);
    });
  };
  return RowLayer{&site.node(),
                  sweep,
                  site.output_shape()[0],
                  sweep.channels,
                  2 * sweep.y.kernel * sweep.x.kernel,
                  run};
}

std::optional<Step> bind_pool(const Site& site, const Kernels& kernels) {
  return run_by_rows({*pool_rows(site, kernels)}, site.threads());
}

// Strips of pixels are summed, and then their sums. That shares out even one image, and keeps
// the rounding error of a large one small. The strips depend on the shape alone.
std::optional<Step> bind_global_pool(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(0);
  const int64_t images = shape[0];
  const int64_t pixels = shape[1] * shape[2];
  const int64_t channels = shape[3];
  const Partition strips(pixels, 1, static_cast<int64_t>(std::sqrt(pixels) / 3));
  const int64_t count = strips.parts();
  const auto run = [=, &kernels](const Frame& frame) {
    auto* sums = reinterpret_cast<float*>(frame.scratch);
    const int64_t grain = grain_for(strips.longest() * channels);
    frame.team.for_ranges(images * count, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const Range strip = strips[i % count];
        const float* first = frame.input<float>(0) + (i / count * pixels + strip.begin) * channels;
        kernels.sum_rows({first, strip.size(), channels, channels}, 1, sums + i * channels);
      }
    });
    for (int64_t image = 0; image < images; ++image) {
      kernels.sum_rows({sums + image * count * channels, count, channels, channels},
                       1 / static_cast<float>(pixels), frame.output<float>() + image * channels);
    }
  };
  return Step{run, byte_size(DType::kFloat32, Shape{images, count, channels})};
}

}  // namespace sprat::cpu
