// The normalisation of layers, channels, instances and groups.
#include <cmath>

#include "cpu/binders.h"
#include "cpu/live_tokens.h"
#include "cpu/work.h"
#include "kernels/row_kernels.h"
#include "ops/lanes.h"

namespace sprat::cpu {

std::optional<Step> bind_layer_norm(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(0);
  const auto axis = site.attributes().get<int64_t>("axis");
  const int64_t columns = element_count(std::span(shape).subspan(axis));
  const auto is_one_row = [&](size_t input) {
    const Shape own = site.input_shape(input);
    return std::equal(own.begin(), own.end(), shape.begin() + axis, shape.end());
  };
  if (site.has_output(1) || site.has_output(2) || !is_one_row(1) ||
      (site.has_input(2) && !is_one_row(2))) {
    return std::nullopt;
  }
  const auto epsilon = site.attributes().get<float>("epsilon");
  const int64_t rows = element_count(shape) / columns;
  return Step{[=, &kernels, live = LiveShare(site)](const Frame& frame) {
    frame.team.for_ranges(
        live.of(frame, rows), grain_for(columns), [&](int64_t begin, int64_t end) {
          kernels.layer_norm(frame.input<float>(0) + begin * columns, end - begin, columns,
                             frame.input<float>(1), frame.input<float>(2), epsilon,
                             frame.output<float>() + begin * columns);
        });
  }};
}

std::optional<Step> bind_batch_norm(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(0);
  if (shape.size() == 1) return std::nullopt;
  const ops::Lanes lanes(shape, 1);
  if (lanes.inner < kShortestRow) return std::nullopt;
  const double epsilon = site.attributes().get<float>("epsilon");
  return Step{[=, &rows = kernels::row_kernels(kernels)](const Frame& frame) {
    frame.team.for_ranges(
        lanes.outer * lanes.length, grain_for(lanes.inner), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            const auto parameter = [&](size_t k) {
              return frame.input<float>(k)[i % lanes.length];
            };
            rows.standardise(frame.input<float>(0) + i * lanes.inner, lanes.inner, parameter(3),
                             static_cast<float>(parameter(1) / std::sqrt(parameter(4) + epsilon)),
                             parameter(2), frame.output<float>() + i * lanes.inner);
          }
        });
  }};
}

std::optional<Step> bind_rms_norm(const Site& site, const Kernels& kernels) {
  const int64_t width = site.output_shape().back();
  const int64_t count = element_count(site.output_shape()) / width;
  const auto epsilon = site.attributes().get<float>("epsilon");
  return Step{[=, &rows = kernels::row_kernels(kernels)](const Frame& frame) {
    frame.team.for_ranges(count, grain_for(width), [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * width; at < end * width; at += width) {
        rows.rms_norm(frame.input<float>(0) + at, width, frame.input<float>(1), epsilon,
                      frame.output<float>() + at);
      }
    });
  }};
}

// A LayerNormalization of [images, groups, channels, pixels] over the last two, with a scale and a
// bias for each group or channel.
std::optional<Step> bind_group_norm(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(0);
  if (shape.size() != 4 || site.attributes().get<int64_t>("axis") != 2 || !site.has_input(2) ||
      site.has_output(1) || site.has_output(2)) {
    return std::nullopt;
  }
  const Shape parameters = site.input_shape(1);
  if (parameters.size() != 3 || parameters[0] != shape[1] || parameters[2] != 1 ||
      site.input_shape(2) != parameters) {
    return std::nullopt;
  }
  const int64_t count = shape[2] * shape[3];
  const int64_t parts = parameters[1];
  const int64_t length = count / parts;
  const auto epsilon = site.attributes().get<float>("epsilon");
  const auto normalise = [=, &rows = kernels::row_kernels(kernels)](const Frame& frame, int64_t i) {
    const kernels::Moments moments = rows.moments(frame.input<float>(0) + i * count, count);
    const double factor = 1 / std::sqrt(moments.variance + epsilon);
    for (int64_t part = i * parts; part < (i + 1) * parts; ++part) {
      const int64_t k = part % (shape[1] * parts);
      rows.standardise(frame.input<float>(0) + part * length, length, moments.mean,
                       static_cast<float>(factor * frame.input<float>(1)[k]),
                       frame.input<float>(2)[k], frame.output<float>() + part * length);
    }
  };
  return Step{[=](const Frame& frame) {
    frame.team.for_ranges(shape[0] * shape[1], grain_for(count), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) normalise(frame, i);
    });
  }};
}

}  // namespace sprat::cpu
