// Softmax and LogSoftmax.
#include "cpu/binders.h"
#include "cpu/work.h"
#include "kernels/row_kernels.h"
#include "ops/lanes.h"

namespace sprat::cpu {
namespace {

using kernels::kSoftmaxColumns;
using kernels::RowKernels;

constexpr int64_t kShortRow = 8;

// Beyond this, a sum in float32 would lose digits.
constexpr int64_t kLongestColumn = 4096;

Step down_columns(const RowKernels& rows, const ops::Lanes& lanes, bool takes_logarithm) {
  // A strip is read three times, so it should stay in the cache.
  const int64_t width =
      std::clamp<int64_t>(cache_floats() / 2 / lanes.length / 16 * 16, 16, kSoftmaxColumns);
  const int64_t strips = divide_up(lanes.inner, width);
  return {[=, &rows](const Frame& frame) {
    const int64_t grain = grain_for(lanes.length * std::min(width, lanes.inner));
    frame.team.for_ranges(lanes.outer * strips, grain, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t left = strip % strips * width;
        const int64_t start = strip / strips * lanes.length * lanes.inner + left;
        rows.softmax_columns({frame.input<float>(0) + start, lanes.length,
                              std::min(width, lanes.inner - left), lanes.inner},
                             takes_logarithm, frame.output<float>() + start);
      }
    });
  }};
}

// Blocks of rows are turned into columns, and back.
Step along_short_rows(const RowKernels& rows, const ops::Lanes& lanes, bool takes_logarithm) {
  return {[=, &rows](const Frame& frame) {
    frame.team.for_ranges(lanes.outer, grain_for(lanes.length), [&](int64_t begin, int64_t end) {
      std::array<float, kShortRow * kSoftmaxColumns> block;
      for (; begin < end; begin += kSoftmaxColumns) {
        const int64_t count = std::min(kSoftmaxColumns, end - begin);
        const auto for_each = [&](const auto& move) {
          for (int64_t k = 0; k < lanes.length; ++k) {
            for (int64_t i = 0; i < count; ++i)
              move(block[k * count + i], (begin + i) * lanes.length + k);
          }
        };
        for_each([x = frame.input<float>(0)](float& element, int64_t at) { element = x[at]; });
        rows.softmax_columns({block.data(), lanes.length, count, count}, takes_logarithm,
                             block.data());
        for_each([y = frame.output<float>()](float element, int64_t at) { y[at] = element; });
      }
    });
  }};
}

}  // namespace

std::optional<Step> bind_softmax(const Site& site, const Kernels& kernels) {
  const RowKernels& rows = row_kernels(kernels);
  const ops::Lanes lanes(site.input_shape(0), site.attributes().get<int64_t>("axis"));
  const bool takes_logarithm = site.node().is("LogSoftmax");
  if (lanes.inner > 1) {
    if (lanes.inner < kShortRow || lanes.length > kLongestColumn) return std::nullopt;
    return down_columns(rows, lanes, takes_logarithm);
  }
  if (lanes.length < kShortRow && lanes.outer >= kShortRow)
    return along_short_rows(rows, lanes, takes_logarithm);
  return Step{[=, &kernels, &rows](const Frame& frame) {
    frame.team.for_ranges(lanes.outer, grain_for(lanes.length), [&](int64_t begin, int64_t end) {
      if (!takes_logarithm) {
        return kernels.softmax(frame.input<float>(0) + begin * lanes.length, end - begin,
                               lanes.length, frame.output<float>() + begin * lanes.length);
      }
      for (int64_t at = begin * lanes.length; at < end * lanes.length; at += lanes.length) {
        rows.log_softmax(frame.input<float>(0) + at, lanes.length, frame.output<float>() + at);
      }
    });
  }};
}

}  // namespace sprat::cpu
