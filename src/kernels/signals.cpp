#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/signals.cpp"
#include "kernels/signals.h"

#include <hwy/foreach_target.h>

#include "kernels/beside.h"
#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// The product of x^2 - p^2 over the pairs but `left_out`, as coefficients of the powers of x^2.
constexpr std::array<float, 4> roots_at_pairs(int64_t points, int64_t left_out) {
  std::array<double, 4> terms{1};
  for (int64_t pair = 0; pair < pair_count(points); ++pair) {
    if (pair == left_out) continue;
    const double square = pair_point(points, pair) * pair_point(points, pair);
    for (size_t k = terms.size(); k-- > 0;)
      terms[k] = (k > 0 ? terms[k - 1] : 0) - square * terms[k];
  }
  return {static_cast<float>(terms[0]), static_cast<float>(terms[1]), static_cast<float>(terms[2]),
          static_cast<float>(terms[3])};
}

// Each point is the samples weighted by the polynomial that has its roots at the other points.
template <int kPoints>
HWY_INLINE void spread_samples(const Vector (&d)[kPoints], Vector (&v)[kPoints]) {
  constexpr int kPairs = pair_count(kPoints);
  constexpr int kZeros = 1 - kPoints % 2;
  static constexpr std::array kTerms{roots_at_pairs(kPoints, 0), roots_at_pairs(kPoints, 1),
                                     roots_at_pairs(kPoints, 2), roots_at_pairs(kPoints, 3)};
  const auto weighted = [&](int left_out, int first) SPRAT_LAMBDA {
    const int degree = left_out < kPairs ? kPairs - 1 : kPairs;
    Vector sum = d[first + 2 * degree];
    SPRAT_UNROLL for (int k = 0; k < degree; ++k) {
      sum = hn::MulAdd(splat(kTerms[left_out][k]), d[first + 2 * k], sum);
    }
    return sum;
  };
  SPRAT_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
    const Vector p = splat(static_cast<float>(pair_point(kPoints, pair)));
    const Vector low = weighted(pair, kZeros);
    const Vector high = weighted(pair, kZeros + 1);
    v[2 * pair] = hn::MulAdd(p, low, high);
    v[2 * pair + 1] = hn::NegMulAdd(p, low, high);
  }
  v[2 * kPairs] = weighted(kPairs, kZeros);
  if constexpr (kZeros == 1) v[kPoints - 1] = weighted(kPairs, 0);
}

template <int kPoints>
bool spread_tiles(const SignalTiles job, const float* x, float* points) {
  const hn::ScalableTag<int32_t> bits;
  // As integers, the magnitudes keep their order, and NaN is above them all.
  auto largest = hn::Zero(bits);
  const int64_t point_stride = job.tiles.size() * job.channels;
  for (int64_t tile = job.tiles.begin; tile < job.tiles.end; ++tile, points += job.channels) {
    const int64_t first = job.first + tile * kSignalTile;
    const auto spread_row = [&](auto is_inside) SPRAT_LAMBDA {
      for_vectors(job.channels, [&](auto lanes, int64_t c) SPRAT_LAMBDA {
        Vector d[kPoints];
        Vector v[kPoints];
        SPRAT_UNROLL for (int i = 0; i < kPoints; ++i) {
          d[i] = is_inside(first + i) ? lanes.load(x + (first + i) * job.stride + c) : zeros();
          largest = hn::Max(largest, hn::BitCast(bits, hn::Abs(d[i])));
        }
        spread_samples(d, v);
        SPRAT_UNROLL for (int i = 0; i < kPoints; ++i)
            lanes.store(v[i], points + i * point_stride + c);
      });
    };
    if (first >= 0 && first + kPoints <= job.length) {
      spread_row([](int64_t /*sample*/) { return true; });
    } else {
      spread_row([&](int64_t sample) { return sample >= 0 && sample < job.length; });
    }
  }
  return hn::AllTrue(kTag, hn::Le(hn::BitCast(kTag, largest), splat(kHarmlessInput)));
}

template <int kPoints>
void gather_tiles(const SignalTiles job, const float* points, const Epilogue epilogue, float* y) {
  constexpr int kPairs = pair_count(kPoints);
  const int64_t point_stride = job.tiles.size() * job.channels;
  for (int64_t tile = job.tiles.begin; tile < job.tiles.end; ++tile, points += job.channels) {
    const int64_t first = tile * kSignalTile;
    const int64_t count = std::min(kSignalTile, job.length - first);
    for_vectors(job.channels, [&](auto lanes, int64_t c) SPRAT_LAMBDA {
      const auto point = [&](int i)
                             SPRAT_LAMBDA { return lanes.load(points + i * point_stride + c); };
      Vector sums[kSignalTile] = {kPoints % 2 == 0 ? point(kPoints - 1) : zeros(), zeros(), zeros(),
                                  point(2 * kPairs)};
      SPRAT_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
        const double p = pair_point(kPoints, pair);
        const Vector sum = point(2 * pair) + point(2 * pair + 1);
        const Vector difference = point(2 * pair) - point(2 * pair + 1);
        sums[0] += sum;
        sums[1] = hn::MulAdd(splat(static_cast<float>(p)), difference, sums[1]);
        sums[2] = hn::MulAdd(splat(static_cast<float>(p * p)), sum, sums[2]);
        sums[3] = hn::MulAdd(splat(static_cast<float>(p * p * p)), difference, sums[3]);
      }
      const Vector bias = bias_at(epilogue, lanes, c);
      SPRAT_UNROLL for (int i = 0; i < kSignalTile; ++i) {
        if (i < count)
          store_result(epilogue, lanes, sums[i] + bias, y, (first + i) * job.stride + c);
      }
    });
    finish_activation(epilogue.activation, y + first * job.stride, count, job.channels, job.stride);
  }
}

// One over the product of a point's distances from the other finite points.
constexpr double point_scale(int64_t points, double own) {
  double product = points % 2 == 0 && own != 0 ? own : 1;
  for (int64_t pair = 0; pair < pair_count(points); ++pair) {
    const double p = pair_point(points, pair);
    product *= (own == p ? 1 : own - p) * (own == -p ? 1 : own + p);
  }
  return 1 / product;
}

// Each point is the taps' polynomial there, scaled.
template <int kPoints>
void weigh_taps(const SignalWeights job, float* points) {
  constexpr int kPairs = pair_count(kPoints);
  constexpr int kTaps = kPoints - kSignalTile + 1;
  static constexpr auto kScales = [] {
    std::array<float, kPoints - 1> scales{};
    for (int i = 0; i < kPoints - 1; ++i) {
      const double own = i < 2 * kPairs ? pair_point(kPoints, i / 2) * (1 - i % 2 * 2) : 0;
      scales[i] = static_cast<float>(point_scale(kPoints, own));
    }
    return scales;
  }();
  for (int64_t at = 0; at < job.channels * kPanel; at += kLanes) {
    Vector w[kTaps];
    SPRAT_UNROLL for (int k = 0; k < kTaps; ++k) {
      w[k] = k < job.taps ? Whole::load(job.first_tap + k * job.tap_stride + at) : zeros();
    }
    const auto store = [&](int point, Vector v) SPRAT_LAMBDA {
      Whole::store(v, points + point * job.point_stride + at);
    };
    SPRAT_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      const double p = pair_point(kPoints, pair);
      Vector halves[2] = {w[(kTaps - 1) / 2 * 2], w[kTaps / 2 * 2 - 1]};
      SPRAT_UNROLL for (int k = kTaps - 3; k >= 0; --k) {
        halves[k % 2] = hn::MulAdd(halves[k % 2], splat(static_cast<float>(p * p)), w[k]);
      }
      const Vector point = splat(static_cast<float>(p));
      store(2 * pair, hn::MulAdd(point, halves[1], halves[0]) * splat(kScales[2 * pair]));
      store(2 * pair + 1,
            hn::NegMulAdd(point, halves[1], halves[0]) * splat(kScales[2 * pair + 1]));
    }
    store(2 * kPairs, w[kTaps - 1]);
    if constexpr (kPoints % 2 == 0) store(kPoints - 1, w[0] * splat(kScales.back()));
  }
}

void weigh(const SignalWeights& job, float* points) {
  static constexpr std::array kBySize{weigh_taps<5>, weigh_taps<6>, weigh_taps<7>, weigh_taps<8>};
  kBySize[job.points - 5](job, points);
}

bool spread(const SignalTiles& job, const float* x, float* points) {
  static constexpr std::array kBySize{spread_tiles<5>, spread_tiles<6>, spread_tiles<7>,
                                      spread_tiles<8>};
  return kBySize[job.points - 5](job, x, points);
}

void gather(const SignalTiles& job, const float* points, const Epilogue& epilogue, float* y) {
  static constexpr std::array kBySize{gather_tiles<5>, gather_tiles<6>, gather_tiles<7>,
                                      gather_tiles<8>};
  kBySize[job.points - 5](job, points, epilogue, y);
}

}  // namespace

const SignalKernels* signal_table() {
  static constexpr SignalKernels kOwn{spread, gather, weigh};
  return &kOwn;
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const SignalKernels& signal_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, signal_table);
}

}  // namespace sprat::kernels
#endif
