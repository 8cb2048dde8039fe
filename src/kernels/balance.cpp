// Readies the operands of a product for multiplying by pairs (Winograd, 1968), which hands a
// quarter of the multiplications to adders that would otherwise be idle.
//
// A pair adds an input to a weight, so both must be of one size or the smaller loses digits: each
// column of b and each row of a is scaled by a power of two. A sum's rounding error then follows
// the norms of its row and its column, where a direct sum's follows its own terms. The two are
// alike unless large inputs meet only small weights, and the tests here send such operands the
// direct way.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/balance.cpp"
#include <hwy/foreach_target.h>

#include <bit>
#include <cmath>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Operands are scaled to about 2^-6, so that a sum overflows no sooner than with usual weights.
constexpr int kLevel = -6;

// A column may have this share of weights so far below the others of their rows of b.
constexpr float kMostSmallShare = 1.0F / 8;
constexpr float kSmall = 1.0F / 256;

// How much of a row's energy may lie where the weights are small.
constexpr float kMostIdleEnergy = 64;

// Where a row's results could be larger than this, their error would show beside an activation's
// own scale, as it does next to a "no data" marker.
constexpr float kMostResult = 64;

constexpr float kLeastEnergy = 1e-24F;

int exponent_of(float x) { return (std::bit_cast<int32_t>(x) >> 23) - 127; }
float power_of_two(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

template <class Visit>
HWY_INLINE void for_weights(int64_t depth, const Visit& visit) {
  for (int64_t k = 0; k < depth; ++k) {
    SPRAT_UNROLL for (int v = 0; v < kPanelVectors; ++v) visit(k, v, k * kPanel + v * kLanes);
  }
}

// Scales one panel, and adds its magnitudes to `sizes`. Returns the largest column's mean magnitude
// as it was, or NaN if a weight is not finite or would not come back bit for bit.
float scale_panel(float* panel, int64_t depth, float* scales, float* sizes) {
  Vector totals[kPanelVectors];
  for (Vector& total : totals) total = zeros();
  for_weights(depth, [&](int64_t /*k*/, int v, int64_t at)
                         SPRAT_LAMBDA { totals[v] += hn::Abs(Whole::load(panel + at)); });
  std::array<float, kPanel> factors;
  for (int v = 0; v < kPanelVectors; ++v) Whole::store(totals[v], &factors[v * kLanes]);
  float largest = 0;
  for (int64_t column = 0; column < kPanel; ++column) {
    const float mean = factors[column] / static_cast<float>(depth);
    if (!(mean < 1e30F)) return NAN;
    largest = std::max(largest, mean);
    const int shift = std::min(kLevel - exponent_of(mean), 120);
    // A column of zeros must give zeros, not rounding errors.
    scales[column] = factors[column] == 0 ? 0 : power_of_two(-shift);
    factors[column] = power_of_two(shift);
  }
  auto is_whole = hn::FirstN(kTag, kLanes);
  for_weights(depth, [&](int64_t k, int v, int64_t at) SPRAT_LAMBDA {
    const Vector weight = Whole::load(panel + at);
    const Vector scaled = weight * Whole::load(&factors[v * kLanes]);
    is_whole = hn::And(is_whole, hn::Eq(scaled * Whole::load(scales + v * kLanes), weight));
    Whole::store(scaled, panel + at);
    Whole::store(Whole::load(sizes + k * kLanes) + hn::Abs(scaled), sizes + k * kLanes);
  });
  return hn::AllTrue(kTag, is_whole) ? largest : NAN;
}

bool is_dense(const float* panel, int64_t depth, const float* scales, const float* gains) {
  Vector small[kPanelVectors];
  for (Vector& count : small) count = zeros();
  for_weights(depth, [&](int64_t k, int v, int64_t at) SPRAT_LAMBDA {
    const Vector least = splat(gains[k] * (kSmall * power_of_two(kLevel)));
    small[v] += hn::IfThenElseZero(hn::Lt(hn::Abs(Whole::load(panel + at)), least), splat(1));
  });
  const Vector most = splat(kMostSmallShare * static_cast<float>(depth));
  for (int v = 0; v < kPanelVectors; ++v) {
    const auto counts = hn::Gt(Whole::load(scales + v * kLanes), zeros());
    if (!hn::AllFalse(kTag, hn::And(counts, hn::Gt(small[v], most)))) return false;
  }
  return true;
}

void sum_pairs(const float* panel, Range slice, float* sums) {
  for (int64_t column = 0; column < kPanel; column += kLanes) {
    Vector sum = zeros();
    for (int64_t k = slice.begin; k < slice.end; k += 4) {
      const float* pair = panel + k * kPanel + column;
      sum = hn::NegMulAdd(Whole::load(pair), Whole::load(pair + kPanel), sum);
    }
    Whole::store(sum, sums + column);
  }
}

constexpr hn::CappedTag<float, kPairedRun> kRunTag;
constexpr int64_t kRunLanes = hn::MaxLanes(kRunTag);
using Run = hn::Vec<decltype(kRunTag)>;

// In the first of each four lanes, the element after x's, which is at row[i]. Otherwise zero.
HWY_INLINE Run partners([[maybe_unused]] Run x, [[maybe_unused]] const float* row,
                        [[maybe_unused]] int64_t i) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(kRunTag, i % 4 == 0 ? row[i + 1] : 0);
#else
  return hn::ShiftRightLanes<3>(kRunTag, hn::ShiftLeftLanes<2>(kRunTag, x));
#endif
}

// Scales one tile's rows, unless any of them fails a test. They go side by side to hide latencies.
bool balance_tile(const float* a, int64_t a_stride, int64_t depth, const float* gains,
                  float most_energy, float* tile) {
  const auto total = [](Run x) SPRAT_LAMBDA { return hn::GetLane(hn::SumOfLanes(kRunTag, x)); };
  Run energies[kPairedRows];
  Run useful[kPairedRows];
  Run pairs[kPairedRows];
  SPRAT_UNROLL for (int row = 0; row < kPairedRows; ++row) {
    energies[row] = useful[row] = pairs[row] = hn::Zero(kRunTag);
  }
  for (int64_t i = 0; i < depth; i += kRunLanes) {
    const Run gain = hn::LoadU(kRunTag, gains + i);
    SPRAT_UNROLL for (int row = 0; row < kPairedRows; ++row) {
      const Run x = hn::LoadU(kRunTag, a + row * a_stride + i);
      energies[row] += x * x;
      useful[row] = hn::MulAdd(x * x, gain, useful[row]);
      pairs[row] = hn::NegMulAdd(x, partners(x, a + row * a_stride, i), pairs[row]);
    }
  }
  Run factors[kPairedRows];
  const float share = 1 / static_cast<float>(depth);
  SPRAT_UNROLL for (int row = 0; row < kPairedRows; ++row) {
    const float energy = total(energies[row]);
    if (!(energy > kLeastEnergy && energy <= most_energy &&
          energy <= kMostIdleEnergy * total(useful[row]))) {
      return false;
    }
    const int shift = kLevel - (exponent_of(energy * share) >> 1);
    factors[row] = hn::Set(kRunTag, power_of_two(shift));
    tile[row] = power_of_two(-shift);
    tile[kPairedRows + row] = total(pairs[row]) * power_of_two(2 * shift);
  }
  for (int64_t i = 0; i < depth; i += kRunLanes) {
    float* runs = tile + kTileHeader + (i - i % kPairedRun) * kPairedRows + i % kPairedRun;
    SPRAT_UNROLL for (int row = 0; row < kPairedRows; ++row) {
      hn::StoreU(hn::LoadU(kRunTag, a + row * a_stride + i) * factors[row], kRunTag,
                 runs + row * kPairedRun);
    }
  }
  return true;
}

}  // namespace

std::optional<Balance> balance_weights(float* panels, int64_t depth, int64_t columns, float* notes,
                                       float* scratch) {
  const Slices slices = Slices::paired(depth);
  const int64_t padded = round_up(columns, kPanel);
  float* scales = notes;
  float* pair_sums = scales + padded;
  float* gains = pair_sums + padded * slices.count();

  std::fill_n(scratch, depth * kLanes, 0.0F);
  float largest = 0;
  for (int64_t column = 0; column < columns; column += kPanel) {
    float* panel = panels + column * depth;
    const float size = scale_panel(panel, depth, scales + column, scratch);
    if (std::isnan(size)) return std::nullopt;
    largest = std::max(largest, size);
    for (int64_t index = 0; index < slices.count(); ++index) {
      sum_pairs(panel, slices[index], pair_sums + column * slices.count() + index * kPanel);
    }
  }
  const float to_gain = power_of_two(-kLevel) / static_cast<float>(columns);
  for (int64_t k = 0; k < depth; ++k)
    gains[k] = sum_of(Whole::load(scratch + k * kLanes)) * to_gain;
  for (int64_t column = 0; column < columns; column += kPanel) {
    if (!is_dense(panels + column * depth, depth, scales + column, gains)) return std::nullopt;
  }
  for (int64_t k = 0; k < depth; ++k) gains[k] *= gains[k];
  const float most_norm = std::min(kMostResult / largest, 1e12F);
  return Balance{scales, pair_sums, gains, most_norm * most_norm};
}

void balance_rows(const Matrix& a, const Balance& balance, float* balanced) {
  const Slices slices = Slices::paired(a.columns);
  const int64_t tiles = a.rows / kPairedRows;
  for (int64_t i = 0; i < tiles; ++i) {
    for (int64_t index = 0; index < slices.count(); ++index) {
      const Range slice = slices[index];
      float* tile = balanced + (index * tiles + i) * slices.tile_floats();
      if (!balance_tile(a.data + i * kPairedRows * a.row_stride + slice.begin, a.row_stride,
                        slice.size(), balance.gains + slice.begin, balance.most_energy, tile)) {
        tile[0] = 0;
      }
    }
  }
}

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
