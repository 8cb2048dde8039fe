// Reductions and running sums.
#include <cmath>
#include <numeric>

#include "cpu/binders.h"
#include "cpu/work.h"
#include "kernels/row_kernels.h"
#include "ops/lanes.h"
#include "ops/rules.h"

namespace sprat::cpu {
namespace {

template <class Reduce>
Step along_rows(const ops::Lanes& lanes, Reduce reduce) {
  return {[=](const Frame& frame) {
    frame.team.for_ranges(lanes.outer, grain_for(lanes.length), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        frame.output<float>()[row] = reduce(frame.input<float>(0) + row * lanes.length);
      }
    });
  }};
}

constexpr int64_t kStripColumns = 512;

// Calls reduce(strip, y) for strips of the columns.
template <class Reduce>
Step down_columns(const ops::Lanes& lanes, Reduce reduce) {
  const int64_t strips = divide_up(lanes.inner, kStripColumns);
  const int64_t grain = grain_for(lanes.length * std::min(kStripColumns, lanes.inner));
  return {[=](const Frame& frame) {
    frame.team.for_ranges(lanes.outer * strips, grain, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t start = strip / strips * lanes.inner;
        const int64_t left = strip % strips * kStripColumns;
        reduce({frame.input<float>(0) + start * lanes.length + left, lanes.length,
                std::min(kStripColumns, lanes.inner - left), lanes.inner},
               frame.output<float>() + start + left);
      }
    });
  }};
}

// Blocks of rows are summed in float32 and then added in double, so that many rows are as accurate
// as few.
void sum_strip(const Kernels& kernels, const kernels::Matrix& x, double scale, float* y) {
  constexpr int64_t kRows = 512;
  if (x.rows <= kRows) return kernels.sum_rows(x, static_cast<float>(scale), y);
  std::array<double, kStripColumns> totals{};
  for (int64_t top = 0; top < x.rows; top += kRows) {
    kernels.sum_rows(
        {x.data + top * x.row_stride, std::min(kRows, x.rows - top), x.columns, x.row_stride}, 1,
        y);
    for (int64_t i = 0; i < x.columns; ++i) totals[i] += y[i];
  }
  for (int64_t i = 0; i < x.columns; ++i) y[i] = static_cast<float>(totals[i] * scale);
}

Step bind_sum(const Kernels& kernels, const ops::Lanes& lanes, double scale) {
  if (lanes.inner > 1) {
    return down_columns(lanes, [=, &kernels](const kernels::Matrix& x, float* y) {
      sum_strip(kernels, x, scale, y);
    });
  }
  return along_rows(lanes, [=, sum = kernels::row_kernels(kernels).sum](const float* x) {
    const double total = lanes.length < kShortestRow ? std::accumulate(x, x + lanes.length, 0.0)
                                                     : sum(x, lanes.length);
    return static_cast<float>(total * scale);
  });
}

Step bind_extreme(const kernels::RowKernels& rows, const ops::Lanes& lanes, float sign) {
  if (lanes.inner > 1) {
    return down_columns(
        lanes, [=, &rows](const kernels::Matrix& x, float* y) { rows.extremes(x, sign, y); });
  }
  return along_rows(lanes,
                    [=, &rows](const float* x) { return rows.extreme(x, lanes.length, sign); });
}

}  // namespace

std::optional<Step> bind_reduction(const Site& site, const Kernels& kernels) {
  const Node& node = site.node();
  const Shape shape = site.input_shape(0);
  // An axis of one element need not be next to the others.
  Ints axes = site.attributes().get<Ints>("reduced_axes");
  while (axes.size() > 1 && shape[axes.front()] == 1) axes.erase(axes.begin());
  if (axes.empty() || axes.back() - axes.front() >= std::ssize(axes)) return std::nullopt;
  const ops::Lanes lanes(shape, axes.front(), axes.back() + 1);
  if (lanes.length == 0 || (lanes.inner > 1 && lanes.inner < kShortestRow)) return std::nullopt;
  if (node.is("ReduceSum")) return bind_sum(kernels, lanes, 1);
  if (node.is("ReduceMean") || node.is("GlobalAveragePool")) {
    return bind_sum(kernels, lanes, 1 / static_cast<double>(lanes.length));
  }
  if (node.is("ReduceLogSumExp") && lanes.inner == 1 && lanes.length >= kShortestRow) {
    return along_rows(lanes, [=, &rows = kernels::row_kernels(kernels)](const float* x) {
      const float largest = rows.extreme(x, lanes.length, 1);
      if (!std::isfinite(largest)) return largest;
      return static_cast<float>(largest + rows.log_of_sum(x, lanes.length, largest));
    });
  }
  const bool seeks_max = node.is("ReduceMax") || node.is("GlobalMaxPool");
  if (!(seeks_max || node.is("ReduceMin")) || lanes.length * lanes.inner < kShortestRow)
    return std::nullopt;
  return bind_extreme(kernels::row_kernels(kernels), lanes, seeks_max ? 1 : -1);
}

std::optional<Step> bind_running_sum(const Site& site, const Kernels& kernels) {
  constexpr int64_t kMostRows = 1024;  // Beyond this, sums in float32 would lose digits.
  const ops::Lanes lanes(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  if (lanes.inner < kShortestRow || lanes.length > kMostRows ||
      ops::flag(site.attributes(), "exclusive") || ops::flag(site.attributes(), "reverse")) {
    return std::nullopt;
  }
  const int64_t block = lanes.length * lanes.inner;
  return Step{[=, &kernels](const Frame& frame) {
    frame.team.for_ranges(lanes.outer, grain_for(block), [&](int64_t begin, int64_t end) {
      for (int64_t start = begin * block; start < end * block; start += block) {
        const float* x = frame.input<float>(0) + start;
        float* y = frame.output<float>() + start;
        std::copy_n(x, lanes.inner, y);
        for (int64_t at = lanes.inner; at < block; at += lanes.inner) {
          kernels.combine(kernels::Arithmetic::kAdd, {y + at - lanes.inner, 1}, {x + at, 1},
                          lanes.inner, y + at);
        }
      }
    });
  }};
}

}  // namespace sprat::cpu
