#include "cpu/binders.h"
#include "cpu/live_tokens.h"
#include "cpu/work.h"

namespace sprat::cpu {
namespace {

// A step that calls kernel(frame, offset, rows) on ranges of the rows of its first input.
template <class Kernel>
Step by_rows(const Site& site, int64_t columns, Kernel kernel) {
  const int64_t rows = element_count(site.input_shape(0)) / columns;
  return {[=, live = LiveShare(site)](const Frame& frame) {
    frame.team.for_ranges(
        live.of(frame, rows), grain_for(columns),
        [&](int64_t begin, int64_t end) { kernel(frame, begin * columns, end - begin); });
  }};
}

int64_t count_from_axis(const Site& site) {
  const Shape shape = site.input_shape(0);
  return element_count(std::span(shape).subspan(site.attributes().get<int64_t>("axis")));
}

}  // namespace

std::optional<Step> bind_softmax(const Site& site, const Kernels& kernels) {
  const int64_t columns = count_from_axis(site);
  if (columns != site.input_shape(0)[site.attributes().get<int64_t>("axis")]) return std::nullopt;
  return by_rows(site, columns, [=, &kernels](const Frame& frame, int64_t offset, int64_t rows) {
    kernels.softmax(frame.input<float>(0) + offset, rows, columns, frame.output<float>() + offset);
  });
}

std::optional<Step> bind_layer_norm(const Site& site, const Kernels& kernels) {
  const Shape shape = site.input_shape(0);
  const int64_t columns = count_from_axis(site);
  const auto is_one_row = [&](size_t input) {
    const Shape own = site.input_shape(input);
    const auto row = shape.begin() + site.attributes().get<int64_t>("axis");
    return std::equal(own.begin(), own.end(), row, shape.end());
  };
  if (site.has_output(1) || site.has_output(2) || !is_one_row(1) ||
      (site.has_input(2) && !is_one_row(2))) {
    return std::nullopt;
  }
  const auto epsilon = site.attributes().get<float>("epsilon");
  return by_rows(site, columns, [=, &kernels](const Frame& frame, int64_t offset, int64_t rows) {
    kernels.layer_norm(frame.input<float>(0) + offset, rows, columns, frame.input<float>(1),
                       frame.input<float>(2), epsilon, frame.output<float>() + offset);
  });
}

}  // namespace sprat::cpu
