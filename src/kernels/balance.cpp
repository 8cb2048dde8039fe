// Readies the operands of a product for multiplying by pairs (Winograd, 1968), which hands a
// quarter of the multiplications to adders that would otherwise be idle.
//
// A pair adds an input to a weight, so both must be of one size or the smaller loses digits: each
// column of b and each row of a is scaled by a power of two. A sum's rounding error then follows
// the norms of its row and its column, where a direct sum's follows its own terms. The two are
// alike unless large inputs meet only small weights or the reverse, and the tests here send such
// operands the direct way.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/balance.cpp"
#include <hwy/foreach_target.h>

#include <bit>
#include <cmath>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

// Operands are scaled to about 2^-14, so that even sums of the largest floats do not overflow.
constexpr int kLevel = -14;

// Scaling larger weights down would flush the products of tiny inputs.
constexpr float kMostMean = 16;

// At most `share` of a column's weights may be below `size` times the others in their rows of b.
// Of weights with four bits, up to a quarter are zero.
struct Smallness {
  float size;
  float share;
};
constexpr std::array kSmallness{Smallness{1.0F / 256, 0.3F}, Smallness{1.0F / 32, 1.0F / 2}};

// Large weights, and above all pairs of them, sit in the sums even where their inputs are zero. A
// column's mean square, and its pairs' mean product, may be this many times its squared mean.
constexpr float kMostSquare = 16;
constexpr float kMostPair = 4;

// How much of a row's energy may lie where the weights are small.
constexpr float kMostIdleEnergy = 64;

// Where a row's results could be larger than this, their error would show beside an activation's
// own scale, as it does next to a "no data" marker.
constexpr float kMostResult = 64;

constexpr float kLeastEnergy = 1e-24F;

int exponent_of(float x) { return (std::bit_cast<int32_t>(x) >> 23) - 127; }
float power_of_two(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

// Scales one panel, and adds its magnitudes to `sizes`. Returns the largest column's mean magnitude
// as it was. Empty, with no change, if a weight is too large or would not come back bit for bit.
std::optional<float> scale_panel(float* panel, int64_t depth, float* scales, float* sizes) {
  std::array<float, kPanel> totals;
  std::array<float, kPanel> least;
  for (int64_t column = 0; column < kPanel; column += kLanes) {
    Vector total = zeros();
    Vector smallest = splat(1);
    for (int64_t k = 0; k < depth; ++k) {
      const Vector size = hn::Abs(Whole::load(panel + k * kPanel + column));
      total += size;
      smallest = hn::Min(smallest, hn::IfThenElse(hn::Gt(size, zeros()), size, splat(1)));
    }
    Whole::store(total, &totals[column]);
    Whole::store(smallest, &least[column]);
  }
  std::array<float, kPanel> factors;
  float largest = 0;
  for (int64_t column = 0; column < kPanel; ++column) {
    const float mean = totals[column] / static_cast<float>(depth);
    const int shift = std::min(kLevel - exponent_of(mean), 120);
    if (!(mean <= kMostMean) || (shift < 0 && exponent_of(least[column]) + shift < -126)) {
      std::fill_n(scales, kPanel, 1.0F);
      return std::nullopt;
    }
    largest = std::max(largest, mean);
    // A column of zeros must give zeros, not rounding errors.
    scales[column] = totals[column] == 0 ? 0 : power_of_two(-shift);
    factors[column] = power_of_two(shift);
  }
  for (int64_t k = 0; k < depth; ++k, panel += kPanel, sizes += kLanes) {
    Vector size = Whole::load(sizes);
    SPRAT_UNROLL for (int64_t column = 0; column < kPanel; column += kLanes) {
      const Vector scaled = Whole::load(panel + column) * Whole::load(&factors[column]);
      Whole::store(scaled, panel + column);
      size += hn::Abs(scaled);
    }
    Whole::store(size, sizes);
  }
  return largest;
}

// Whether the weights of each column, in a vector of them, are alike enough in size.
bool is_even(const float* columns, int64_t depth, const float* gains) {
  Vector total = zeros();
  Vector squares = zeros();
  Vector pairs = zeros();
  Vector small[] = {zeros(), zeros()};
  for (int64_t k = 0; k < depth; k += 4) {
    Vector sizes[4];
    SPRAT_UNROLL for (int i = 0; i < 4; ++i) {
      sizes[i] = hn::Abs(Whole::load(columns + (k + i) * kPanel)) * splat(power_of_two(-kLevel));
      squares = hn::MulAdd(sizes[i], sizes[i], squares);
      SPRAT_UNROLL for (size_t test = 0; test < kSmallness.size(); ++test) {
        const Vector least = splat(gains[k + i] * kSmallness[test].size);
        small[test] += hn::IfThenElseZero(hn::Lt(sizes[i], least), splat(1));
      }
    }
    total += (sizes[0] + sizes[1]) + (sizes[2] + sizes[3]);
    pairs = hn::MulAdd(sizes[0], sizes[1], pairs);
  }
  const auto count = static_cast<float>(depth);
  const Vector usual = total * total / splat(count);
  auto fails = hn::Or(hn::Gt(squares, usual * splat(kMostSquare)),
                      hn::Gt(pairs, usual * splat(kMostPair / 4)));
  for (size_t test = 0; test < kSmallness.size(); ++test) {
    fails = hn::Or(fails, hn::Gt(small[test], splat(kSmallness[test].share * count)));
  }
  return hn::AllFalse(kTag, hn::And(fails, hn::Gt(total, zeros())));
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

  const auto sums_of = [&](int64_t column) { return pair_sums + column * slices.count(); };
  const auto decline = [&](int64_t column) {
    std::fill_n(sums_of(column), kPanel * slices.count(), NAN);
  };

  std::fill_n(scratch, depth * kLanes, 0.0F);
  float largest = 0;
  int64_t scaled = 0;
  for (int64_t column = 0; column < columns; column += kPanel) {
    float* panel = panels + column * depth;
    const std::optional<float> size = scale_panel(panel, depth, scales + column, scratch);
    for (int64_t index = 0; index < slices.count(); ++index) {
      sum_pairs(panel, slices[index], sums_of(column) + index * kPanel);
    }
    scaled += size ? std::min(kPanel, columns - column) : 0;
    if (!size) decline(column);
    largest = std::max(largest, size.value_or(0));
  }
  const float to_gain = power_of_two(-kLevel) / static_cast<float>(std::max<int64_t>(scaled, 1));
  for (int64_t k = 0; k < depth; ++k) {
    gains[k] = sum_of(Whole::load(scratch + k * kLanes)) * to_gain;
  }
  int64_t declined = 0;
  for (int64_t column = 0; column < columns; column += kPanel) {
    for (int64_t i = 0; i < kPanel; i += kLanes) {
      if (!is_even(panels + column * depth + i, depth, gains)) decline(column);
    }
    if (std::isnan(*sums_of(column))) declined += kPanel;
  }
  if (2 * declined > columns) return std::nullopt;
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
