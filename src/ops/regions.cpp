// Pooling over regions of interest, whose corners are data.
#include <algorithm>

#include "core/limits.h"
#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/numbers.h"
#include "ops/pace.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

// Bins along one side of a region, and samples along one side of a bin that may be asked for.
constexpr int64_t kMostSamples = 1024;

void infer_regions(Node& node, int64_t numbers, const Ints& bins) {
  const Value& x = *node.input(0);
  const Value* regions = node.input(1);
  expect_floats(node, {2});
  expect_rank(&x, 4);
  expect_rank(regions, 2);
  expect_shape(regions, {regions->shape[0], numbers});
  node.output()->set_type(x.dtype, {regions->shape[0], x.shape[1], bins[0], bins[1]});
}

int64_t checked_image(int64_t image, int64_t images) {
  if (image >= 0 && image < images) return image;
  fail(Fault::kInput, "a region is in image {}, but the batch has {}", image, images);
}

struct Alignment {
  explicit Alignment(const Attributes& attributes)
      : takes_max(choice<bool>(attributes, "mode", {"avg", "max"})),
        is_shifted(!choice<bool>(attributes, "coordinate_transformation_mode",
                                 {"half_pixel", "output_half_pixel"})),
        samples(attributes.get<int64_t>("sampling_ratio", 0)),
        scale(attributes.get<float>("spatial_scale", 1)) {}

  bool takes_max;
  bool is_shifted;
  int64_t samples;
  float scale;
};

// The samples along one axis of a region. Those more than a pixel outside the image are zero, and
// are only counted.
class Side {
 public:
  // A row or a column, and its share in a sample.
  struct Tap {
    int64_t index;
    double weight;
  };

  // The corners keep their own type, so that the number of samples rounds as it does elsewhere.
  template <class T>
  Side(const Alignment& alignment, T low, T high, int64_t bins, int64_t size) : size_(size) {
    const T shift = alignment.is_shifted ? 0.5 : 0;
    const T start = low * alignment.scale - shift;
    const T length = high * alignment.scale - shift - start;
    start_ = start;
    bin_ = (alignment.is_shifted ? length : larger<T>(length, 1)) / static_cast<T>(bins);
    if (!(std::abs(length) <= limits::kWindow)) {
      fail(Fault::kInput, "a region goes from {} to {}, which is no usable size", low, high);
    }
    count_ = alignment.samples > 0 ? alignment.samples : convert<int64_t>(std::ceil(bin_));
  }

  int64_t count() const { return std::max<int64_t>(count_, 0); }

  // Two for each sample.
  std::vector<Tap> taps_of(int64_t bin) const {
    std::vector<Tap> taps;
    for (int64_t i = 0; size_ > 0 && i < count_; ++i) {
      const double within = (static_cast<double>(i) + 0.5) / static_cast<double>(count_);
      double x = start_ + (static_cast<double>(bin) + within) * bin_;
      if (x < -1 || x > static_cast<double>(size_)) continue;
      x = std::clamp(x, 0.0, static_cast<double>(size_ - 1));
      const auto index = static_cast<int64_t>(x);
      const double fraction = x - std::floor(x);
      taps.insert(taps.end(), {{index, 1 - fraction}, {std::min(index + 1, size_ - 1), fraction}});
    }
    return taps;
  }

 private:
  int64_t size_;
  double start_;
  double bin_;
  int64_t count_;
};

using Taps = std::vector<Side::Tap>;

// As ONNX defines it, the maximum is that of the weighted corners, not of the samples.
template <class T>
T largest_corner(const T* plane, int64_t width, const Taps& rows, const Taps& columns,
                 int64_t count) {
  const bool has_zeros = count == 0 || std::ssize(rows) / 2 * (std::ssize(columns) / 2) < count;
  double result = has_zeros ? 0 : kLowest<double>;
  for (const Side::Tap& y : rows) {
    for (const Side::Tap& x : columns) {
      result = larger(result, y.weight * (x.weight * plane[y.index * width + x.index]));
    }
  }
  return static_cast<T>(result);
}

// Several planes go at once, so that each tap is read less often.
template <int kPlanes, class T>
std::array<double, kPlanes> sum_samples(const T* planes, const Shape& shape, const Taps& rows,
                                        const Taps& columns) {
  const int64_t stride = shape[2] * shape[3];
  std::array<double, kPlanes> sums{};
  for (const Side::Tap& y : rows) {
    for (const Side::Tap& x : columns) {
      const T* pixel = planes + y.index * shape[3] + x.index;
#pragma GCC unroll 4
      for (int c = 0; c < kPlanes; ++c) sums[c] += y.weight * x.weight * pixel[c * stride];
    }
  }
  return sums;
}

void infer_roi_align(Node& node) {
  const Alignment alignment(node.attributes);
  const Ints bins{count_attribute(node.attributes, "output_height", 1),
                  count_attribute(node.attributes, "output_width", 1)};
  if (std::max({bins[0], bins[1], alignment.samples}) > kMostSamples) {
    fail(Fault::kLimit, "the limit of the output's sides and of sampling_ratio is {}",
         kMostSamples);
  }
  infer_regions(node, 4, bins);
  expect_type<Types<int64_t>>(*node.input(2));
  expect_shape(node.input(2), {node.input(1)->shape[0]});
}

Step bind_roi_align(const Site& site) {
  const Alignment alignment(site.attributes());
  const Shape in = site.input_shape(0);
  const Shape out = site.output_shape();
  // The other side of an empty image can be as long as it likes.
  const bool is_empty = in[2] * in[3] == 0;
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      frame.team.for_each(out[0], [&](int64_t region, int /*thread*/) {
        const int64_t image = checked_image(frame.input<int64_t>(2)[region], in[0]);
        const T* corners = frame.input<T>(1) + 4 * region;
        const Side down(alignment, corners[1], corners[3], out[2], is_empty ? 0 : in[2]);
        const Side across(alignment, corners[0], corners[2], out[3], is_empty ? 0 : in[3]);
        std::vector<Taps> rows(out[2]);
        std::vector<Taps> columns(out[3]);
        for (int64_t i = 0; i < out[2]; ++i) rows[i] = down.taps_of(i);
        for (int64_t i = 0; i < out[3]; ++i) columns[i] = across.taps_of(i);
        const int64_t count = down.count() * across.count();
        const double share = 1 / static_cast<double>(std::max<int64_t>(count, 1));
        const int64_t bins = out[2] * out[3];
        Pace pace(frame.team);
        const auto pool = [&]<int kPlanes>(int64_t channel, std::integral_constant<int, kPlanes>) {
          const T* x = frame.input<T>(0) + (image * in[1] + channel) * in[2] * in[3];
          T* y = frame.output<T>() + (region * in[1] + channel) * bins;
          for (const Taps& row : rows) {
            for (const Taps& column : columns) {
              pace.spend(std::ssize(row) * (std::ssize(column) + 1));
              if (alignment.takes_max) {
                *y++ = largest_corner(x, in[3], row, column, count);
                continue;
              }
              const auto sums = sum_samples<kPlanes>(x, in, row, column);
              for (int c = 0; c < kPlanes; ++c) y[c * bins] = static_cast<T>(sums[c] * share);
              ++y;
            }
          }
          return kPlanes;
        };
        for (int64_t c = 0; c < in[1];) {
          c += c + 4 <= in[1] && !alignment.takes_max ? pool(c, std::integral_constant<int, 4>())
                                                      : pool(c, std::integral_constant<int, 1>());
        }
      });
    }};
  });
}

void infer_max_roi_pool(Node& node) {
  if (!node.attributes.has("pooled_shape")) {
    fail(Fault::kModel, "attribute \"pooled_shape\" is missing");
  }
  infer_regions(node, 5, window_list(node.attributes, "pooled_shape", 2, 1));
}

// The pixels that one of `bins` touches along an axis of a region whose ends both belong to it.
std::array<int64_t, 2> bin_bounds(float low, float high, int64_t bin, int64_t bins, int64_t size) {
  const float start = std::round(low);
  const float step = larger(std::round(high) - start + 1, 1.0F) / static_cast<float>(bins);
  const auto pixel = [&](float x) { return std::clamp<int64_t>(convert<int64_t>(x), 0, size); };
  return {pixel(start + std::floor(static_cast<float>(bin) * step)),
          pixel(start + std::ceil(static_cast<float>(bin + 1) * step))};
}

using Bounds = std::array<int64_t, 2>;

// An empty bin gives 0.
template <class T>
T largest_in(const T* plane, int64_t width, Bounds rows, Bounds columns) {
  T best = rows[0] < rows[1] && columns[0] < columns[1] ? kLowest<T> : 0;
  for (const T* row = plane + rows[0] * width; row < plane + rows[1] * width; row += width) {
    for (int64_t x = columns[0]; x < columns[1]; ++x) {
      if (std::isnan(row[x])) return row[x];
      best = std::max(best, row[x]);
    }
  }
  return best;
}

Step bind_max_roi_pool(const Site& site) {
  const float scale = site.attributes().get<float>("spatial_scale", 1);
  const Shape in = site.input_shape(0);
  const Shape out = site.output_shape();
  return FloatTypes::dispatch(site.output_dtype(), [&]<class T>(T) {
    return Step{[=](const Frame& frame) {
      frame.team.for_each(out[0], [&](int64_t index, int /*thread*/) {
        const T* region = frame.input<T>(1) + index * 5;
        const int64_t image = checked_image(convert<int64_t>(region[0]), in[0]);
        const auto bounds = [&](size_t corner, size_t axis) {
          std::vector<Bounds> all(out[axis]);
          for (int64_t bin = 0; bin < out[axis]; ++bin) {
            all[bin] = bin_bounds(static_cast<float>(region[corner] * scale),
                                  static_cast<float>(region[corner + 2] * scale), bin, out[axis],
                                  in[axis]);
          }
          return all;
        };
        const std::vector<Bounds> down = bounds(2, 2);
        const std::vector<Bounds> across = bounds(1, 3);
        T* y = frame.output<T>() + index * out[1] * out[2] * out[3];
        for (int64_t c = image * in[1]; c < (image + 1) * in[1]; ++c) {
          const T* plane = frame.input<T>(0) + c * in[2] * in[3];
          for (const Bounds& rows : down) {
            for (const Bounds& columns : across) *y++ = largest_in(plane, in[3], rows, columns);
          }
        }
      });
    }};
  });
}

// Without a ratio, the regions' sizes decide the number of samples.
double roi_align_work(const Node& node) {
  const auto samples = static_cast<double>(Alignment(node.attributes).samples);
  return samples > 0 ? samples * samples * result_count(node) : HUGE_VAL;
}

constexpr std::array kOperators{
    Operator{.name = "RoiAlign",
             .inputs = {3, 3},
             .attributes = "coordinate_transformation_mode mode output_height output_width "
                           "sampling_ratio spatial_scale",
             .infer = infer_roi_align,
             .bind = bind_roi_align,
             .work = roi_align_work,
             .check = by_making<Alignment>},
    Operator{.name = "MaxRoiPool",
             .inputs = {2, 2},
             .attributes = "pooled_shape spatial_scale",
             .infer = infer_max_roi_pool,
             .bind = bind_max_roi_pool,
             .work = quadratic_work},
};

}  // namespace

std::span<const Operator> region_operators() { return kOperators; }

}  // namespace sprat::ops
