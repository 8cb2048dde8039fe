// Row layers that only move an image's elements. In a chain their result never reaches memory.
#include "cpu/rows.h"
#include "ops/resampling.h"

namespace sprat::cpu {
namespace {

bool is_image(const Site& site) {
  return site.output_dtype() == DType::kFloat32 && site.node().output()->rank() == 4;
}

}  // namespace

// Along the channels.
std::optional<RowLayer> concat_rows(const Site& site, const Kernels& kernels) {
  if (!is_image(site) || site.attributes().get<int64_t>("axis") != 3) return std::nullopt;
  Shape widths;
  for (size_t i = 0; i < site.node().inputs.size(); ++i) widths.push_back(site.input_shape(i)[3]);
  const int64_t channels = site.output_shape()[3];
  RowLayer layer = pixel_by_pixel(site, widths[0]);
  layer.run = [=, &kernels, sweep = layer.sweep](const RowCall& row) {
    float* output = row.output;
    for (size_t i = 0; i < widths.size(); output += widths[i++]) {
      const float* pixels = i == 0 ? row.input + row.ring(sweep).row_offset(row.y)
                                   : row.frame.input<float>(i) + row.offset / channels * widths[i];
      kernels.copy_rows({pixels, sweep.x.output, widths[i], widths[i]}, output, channels);
    }
  };
  return layer;
}

std::optional<RowLayer> channels_last_rows(const Site& site, const Kernels& kernels) {
  if (!is_image(site) || site.attributes().get<Ints>("perm") != Ints{0, 2, 3, 1})
    return std::nullopt;
  const int64_t channels = site.output_shape()[3];
  RowLayer layer = pixel_by_pixel(site, channels);
  layer.reads_whole_images = true;
  layer.run = [=, &kernels, sweep = layer.sweep](const RowCall& row) {
    const int64_t width = sweep.x.output;
    kernels.transpose({row.input + row.y * width, channels, width, sweep.output_pixels()},
                      row.output, channels);
  };
  return layer;
}

// Nearest neighbours, in the height and the width.
std::optional<RowLayer> resize_rows(const Site& site, const Kernels& kernels) {
  if (!is_image(site)) return std::nullopt;
  const ops::Resampling resampling(site.attributes());
  const std::vector<ops::Stretch> axes = ops::stretches_of(site);
  const int64_t channels = axes[3].to;
  if (!resampling.is_nearest() || axes[0].changes() || axes[3].changes() || channels < 8) {
    return std::nullopt;
  }
  // Output x reads input x / repeats. Other mappings are rare, and left to the plain code.
  const int64_t repeats = axes[2].to / axes[2].from;
  if (repeats * axes[2].from != axes[2].to || axes[2].to > limits::kWindow) return std::nullopt;
  for (int64_t x = 0; x < axes[2].to; ++x) {
    if (resampling.nearest(axes[2], x) != x / repeats) return std::nullopt;
  }
  RowLayer layer = pixel_by_pixel(site, channels);
  layer.sweep.y.input = axes[1].from;
  layer.sweep.x.input = axes[2].from;
  layer.reads_whole_images = true;
  layer.run = [=, &kernels, sweep = layer.sweep, down = axes[1]](const RowCall& row) {
    const float* pixels = row.input + sweep.row_offset(resampling.nearest(down, row.y));
    for (int64_t i = 0; i < repeats; ++i) {
      kernels.copy_rows({pixels, sweep.x.input, channels, channels}, row.output + i * channels,
                        repeats * channels);
    }
  };
  return layer;
}

}  // namespace sprat::cpu
