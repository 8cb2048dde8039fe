// Reads an image at coordinates that are data.
#include <algorithm>

#include "ops/attribute_checks.h"
#include "ops/checks.h"
#include "ops/lanes.h"
#include "ops/numbers.h"
#include "ops/pace.h"
#include "ops/work.h"

namespace sprat::ops {
namespace {

// An element of a plane, and its share in a sample.
struct Tap {
  int64_t offset;
  double weight;
};

class Sampler {
 public:
  // Only DeformConv sets "in_pixels": coordinates are then indices, in the order of the axes.
  explicit Sampler(const Attributes& attributes)
      : taps_(kTaps[choice_index(attributes, "mode",
                                 {"linear", "bilinear", "nearest", "cubic", "bicubic"})]),
        border_(choice<Border>(attributes, "padding_mode", {"zeros", "border", "reflection"})),
        aligns_corners_(flag(attributes, "align_corners")),
        is_in_pixels_(flag(attributes, "in_pixels")) {}

  int64_t taps_per_axis() const { return taps_; }

  // Writes the taps that lie inside the plane, and returns their number.
  template <class T>
  int64_t locate(const T* coordinates, const Shape& plane, Tap* taps) const {
    taps[0] = {0, 1};
    int64_t count = 1;
    for (size_t axis = 0; axis < plane.size(); ++axis) {
      const int64_t size = plane[axis];
      const T x =
          is_in_pixels_ ? coordinates[axis] : in_pixels(coordinates[plane.size() - 1 - axis], size);
      std::array<Tap, 4> along{};
      const int64_t width = locate_on_axis(x, size, along);
      for (int64_t i = count; i-- > 0;) {
        const Tap outer = taps[i];
        for (int64_t k = 0; k < width; ++k) {
          taps[i * width + k] = {outer.offset * size + along[k].offset,
                                 outer.weight * along[k].weight};
        }
      }
      count *= width;
    }
    return count;
  }

 private:
  enum class Border { kZeros, kClamp, kReflect };
  static constexpr std::array<int64_t, 5> kTaps{2, 2, 1, 4, 4};

  // In the grid's own type, so that a tie between two pixels falls as it does elsewhere.
  template <class T>
  T in_pixels(T x, int64_t size) const {
    const auto length = static_cast<T>(size);
    return aligns_corners_ ? (x + 1) / 2 * (length - 1) : ((x + 1) * length - 1) / 2;
  }

  double folded(double x, int64_t size) const {
    const auto last = static_cast<double>(size - 1);
    if (border_ == Border::kZeros) return x;
    if (border_ == Border::kReflect && size > 1) {
      const double margin = aligns_corners_ ? 0 : 0.5;
      x = std::abs(std::remainder(x + margin, 2 * (last + 2 * margin))) - margin;
    }
    return std::clamp(x, 0.0, last);
  }

  double weight(double distance) const {
    constexpr double kA = -0.75;
    if (taps_ < 4) return 1 - distance;
    if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
    return (((distance - 5) * distance + 8) * distance - 4) * kA;
  }

  int64_t locate_on_axis(double x, int64_t size, std::array<Tap, 4>& taps) const {
    if (taps_ < 4) x = folded(x, size);
    if (taps_ == 1) x = std::nearbyint(x);
    if (size == 0) return 0;
    const int64_t before = taps_ == 4 ? 1 : 0;
    int64_t count = 0;
    for (int64_t k = 0; k < taps_; ++k) {
      const double place = std::floor(x) + static_cast<double>(k - before);
      const double index = folded(place, size);
      // A coordinate that is NaN stays, to make the sample NaN.
      if (index < 0 || index >= static_cast<double>(size)) continue;
      taps[count++] = {convert<int64_t>(index), weight(std::abs(x - place))};
    }
    return count;
  }

  int64_t taps_;
  Border border_;
  bool aligns_corners_;
  bool is_in_pixels_;
};

void infer_grid_sample(Node& node) {
  const Value& x = *node.input(0);
  const Value& grid = *node.input(1);
  expect_type<NumberTypes>(x);
  expect_type<FloatTypes>(grid);
  expect_rank_at_least(x, 3);
  expect_rank(&grid, x.rank());
  Dims shape = grid.shape;
  shape.front() = x.shape[0];
  shape.back() = std::ssize(x.shape) - 2;
  expect_shape(&grid, shape);
  shape.pop_back();
  shape.insert(shape.begin() + 1, x.shape[1]);
  node.output()->set_type(x.dtype, std::move(shape));
}

// The taps of some neighbouring positions, in some neighbouring planes.
struct Samples {
  std::span<const std::span<const Tap>> positions;
  Lanes input;  // As [images, channels, pixels].
  int64_t output_plane;
  int64_t most_taps;  // Of one position.
};

// Several planes go at once, so that each tap is read less often.
template <int kPlanes, class T>
void sample_planes(const Samples& samples, const T* x, T* y) {
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
  const int64_t from = samples.input.inner;
  const int64_t to = samples.output_plane;
  for (const std::span<const Tap> taps : samples.positions) {
    std::array<Real, kPlanes> sums{};
    for (const Tap& tap : taps) {
      const auto weight = static_cast<Real>(tap.weight);
#pragma GCC unroll 8
      for (int c = 0; c < kPlanes; ++c)
        sums[c] += weight * static_cast<Real>(x[c * from + tap.offset]);
    }
#pragma GCC unroll 8
    for (int c = 0; c < kPlanes; ++c) y[c * to] = convert<T>(sums[c]);
    ++y;
  }
}

template <class T>
void sample(const Samples& samples, const Frame& frame, int64_t image, int64_t first) {
  constexpr int kPlanes = 4;
  const int64_t end = (image + 1) * samples.input.length;
  Pace pace(frame.team);
  for (int64_t plane = image * samples.input.length; plane < end;) {
    pace.spend(std::ssize(samples.positions) * samples.most_taps);
    const T* x = frame.input<T>(0) + plane * samples.input.inner;
    T* y = frame.output<T>() + plane * samples.output_plane + first;
    const bool has_several = plane + kPlanes <= end;
    has_several ? sample_planes<kPlanes>(samples, x, y) : sample_planes<1>(samples, x, y);
    plane += has_several ? kPlanes : 1;
  }
}

Step bind_grid_sample(const Site& site) {
  const Sampler sampler(site.attributes());
  const Shape shape = site.input_shape(0);
  const Shape plane(shape.begin() + 2, shape.end());
  const Lanes planes(shape, 1);
  const int64_t channels = shape[1];
  const int64_t positions = element_count(site.output_shape()) / (shape[0] * channels);
  const int64_t most_taps = element_count(Shape(plane.size(), sampler.taps_per_axis()));
  const auto write =
      NumberTypes::dispatch(site.output_dtype(), []<class T>(T) { return &sample<T>; });
  // Each run reads every plane, so it is long, but no longer than leaves each thread a few.
  constexpr int64_t kLongestRun = 1024;
  const int64_t run_length =
      std::min(std::max<int64_t>(divide_up(shape[0] * positions, int64_t{4} * site.threads()), 128),
               divide_up(4 * kLongestRun, std::max<int64_t>(most_taps, 4)));
  const int64_t runs = divide_up(positions, run_length);
  return FloatTypes::dispatch(site.input_dtype(1), [&]<class T>(T) {
    const auto run = [=](const Frame& frame) {
      frame.team.for_each(shape[0] * runs, [&](int64_t task, int thread) {
        const int64_t image = task / runs;
        const int64_t first = task % runs * run_length;
        const int64_t length = std::min(run_length, positions - first);
        const T* grid = frame.input<T>(1) + (image * positions + first) * plane.size();
        Tap* room = reinterpret_cast<Tap*>(frame.scratch) + thread * run_length * most_taps;
        std::array<std::span<const Tap>, kLongestRun> taps;
        for (int64_t i = 0; i < length; ++i, room += most_taps) {
          taps[i] = {room, room + sampler.locate(grid + i * plane.size(), plane, room)};
        }
        write({std::span(taps).first(length), planes, positions, most_taps}, frame, image, first);
      });
    };
    return Step{run, checked_mul<size_t>(most_taps, site.threads() * run_length * sizeof(Tap))};
  });
}

double grid_sample_work(const Node& node) {
  const size_t axes = node.input(0)->rank() - 2;
  return result_count(node) * std::pow(Sampler(node.attributes).taps_per_axis(), axes);
}

constexpr std::array kOperators{
    Operator{.name = "GridSample",
             .inputs = {2, 2},
             .attributes = "align_corners mode padding_mode",
             .infer = infer_grid_sample,
             .bind = bind_grid_sample,
             .work = grid_sample_work,
             .check = by_making<Sampler>},
};

}  // namespace

std::span<const Operator> grid_sample_operators() { return kOperators; }

}  // namespace sprat::ops
