#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/forest.cpp"
#include "kernels/forest.h"

#include <hwy/foreach_target.h>

#include <cstring>

#include "kernels/beside.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sprat::kernels::HWY_NAMESPACE {
namespace {

template <class T>
bool has_nan(const T* x, int64_t count) {
  constexpr hn::ScalableTag<T> kValues;
  auto found = hn::FirstN(kValues, 0);
  for (int64_t i = 0; i < count; i += hn::MaxLanes(kValues)) {
    found = hn::Or(found, hn::IsNaN(hn::LoadU(kValues, x + i)));
  }
  return !hn::AllFalse(kValues, found);
}

template <class T>
void negate(const T* x, int64_t count, T* y) {
  constexpr hn::ScalableTag<T> kValues;
  constexpr int64_t kStep = hn::MaxLanes(kValues);
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    hn::StoreU(hn::Neg(hn::LoadU(kValues, x + i)), kValues, y + i);
  }
  for (; i < count; ++i) y[i] = -x[i];
}

template <class T>
void add_vectors(const T* values, int64_t width, const uint32_t* leaves, int64_t stride,
                 int64_t trees, int64_t rows, double* sums) {
  // Few forests have more classes than this, and a wider load would touch more cache lines.
  constexpr hn::CappedTag<T, 32 / sizeof(T)> kValues;
  constexpr int64_t kStep = hn::MaxLanes(kValues);
  const auto add_rows = [&]<int kRows>(int64_t row, int64_t first) SPRAT_LAMBDA {
    std::array<hn::Vec<decltype(kValues)>, kRows> totals;
    SPRAT_UNROLL for (auto& total : totals) total = hn::Zero(kValues);
    for (int64_t tree = 0; tree < trees; ++tree) {
      SPRAT_UNROLL for (int i = 0; i < kRows; ++i) {
        totals[i] += hn::LoadU(kValues, values + first + leaves[tree * stride + row + i] * width);
      }
    }
    SPRAT_UNROLL for (int i = 0; i < kRows; ++i) {
      std::array<T, kStep> lanes;
      hn::StoreU(totals[i], kValues, lanes.data());
      double* sum = sums + (row + i) * width + first;
      for (int64_t lane = 0; lane < std::min(kStep, width - first); ++lane)
        sum[lane] += lanes[lane];
    }
  };
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    for (int64_t at = 0; at < width; at += kStep) add_rows.template operator()<4>(row, at);
  }
  for (; row < rows; ++row) {
    for (int64_t at = 0; at < width; at += kStep) add_rows.template operator()<1>(row, at);
  }
}

#if HWY_TARGET != HWY_SCALAR

constexpr hn::ScalableTag<int8_t> kBytes;
constexpr hn::ScalableTag<uint8_t> kUnsigned;
using Bytes = hn::Vec<decltype(kBytes)>;
constexpr int64_t kVectorBytes = hn::MaxLanes(kBytes);
constexpr int64_t kVectors = kSweepRows / kVectorBytes;

HWY_INLINE Bytes part(const Lane& lane, int64_t vector) {
  return hn::Load(kBytes, lane.bytes.data() + vector * kVectorBytes);
}

HWY_INLINE void store(Bytes bytes, Lane& lane, int64_t vector) {
  hn::Store(bytes, kBytes, lane.bytes.data() + vector * kVectorBytes);
}

HWY_INLINE Bytes table_of(const std::array<uint8_t, 16>& bytes) {
  return hn::BitCast(kBytes, hn::LoadDup128(kUnsigned, bytes.data()));
}

// Compares four vectors of values with each pivot, and then each value with eight steps a level.
template <class T>
HWY_INLINE void rank(const Ladder<T>& ladder, const T* x, int64_t rows, hwy::MakeSigned<T>* ranks) {
  constexpr hn::ScalableTag<T> kValues;
  constexpr hn::RebindToSigned<decltype(kValues)> kRanks;
  constexpr int64_t kStep = hn::MaxLanes(kValues);
  for (int64_t row = 0; row < rows; row += 4 * kStep) {
    std::array<hn::Vec<decltype(kValues)>, 4> values;
    std::array<hn::Vec<decltype(kRanks)>, 4> counts;
    SPRAT_UNROLL for (int i = 0; i < 4; ++i) {
      values[i] = hn::LoadU(kValues, x + row + i * kStep);
      counts[i] = hn::Zero(kRanks);
    }
    for (const T pivot : std::span(ladder.steps, ladder.pivots)) {
      SPRAT_UNROLL for (int i = 0; i < 4; ++i) {
        const auto reaches = hn::Ge(values[i], hn::Set(kValues, pivot));
        counts[i] -= hn::BitCast(kRanks, hn::VecFromMask(kValues, reaches));
      }
    }
    SPRAT_UNROLL for (int i = 0; i < 4; ++i) hn::StoreU(counts[i], kRanks, ranks + row + i * kStep);
  }

  constexpr hn::CappedTag<T, 8> kSteps;
  const T* steps = ladder.steps + round_up(ladder.pivots, 8);
  int64_t length = ladder.pivots + 1;
  for (int level = 0; level < ladder.levels; ++level, steps += length) {
    length *= 8;
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; ++row) {
      const auto value = hn::Set(kSteps, x[row]);
      const size_t first = static_cast<size_t>(ranks[row]) * 8;
      size_t count = first;
      SPRAT_UNROLL for (size_t i = 0; i < 8; i += hn::MaxLanes(kSteps)) {
        count += hn::CountTrue(kSteps, hn::Ge(value, hn::LoadU(kSteps, steps + first + i)));
      }
      ranks[row] = static_cast<hwy::MakeSigned<T>>(count);
    }
  }
}

template <class T>
void bin(const Ladder<T>& ladder, const T* x, int64_t rows, Lane* lanes, Lane* twins) {
  constexpr hn::ScalableTag<T> kValues;
  constexpr hn::RebindToSigned<decltype(kValues)> kRanks;
  constexpr hn::RebindToUnsigned<decltype(kValues)> kBits;
  constexpr hn::Rebind<uint8_t, decltype(kValues)> kBins;
  const auto write = [&](hn::Vec<decltype(kRanks)> bins, Lane& lane, int64_t row) SPRAT_LAMBDA {
    const auto centred = hn::BitCast(kBits, bins - hn::Set(kRanks, 128));
    hn::StoreU(hn::TruncateTo(kBins, centred), kBins, reinterpret_cast<uint8_t*>(&lane.bytes[row]));
  };
  std::array<hwy::MakeSigned<T>, kSweepRows> ranks;
  rank(ladder, x, rows, ranks.data());
  const auto highest = hn::Set(kRanks, kPageThresholds);
  for (int page = 0; page < ladder.pages; ++page) {
    for (int64_t row = 0; row < rows; row += hn::MaxLanes(kValues)) {
      auto bins = hn::LoadU(kRanks, &ranks[row]);
      if (ladder.pages > 1) {
        bins = hn::Clamp(bins - hn::Set(kRanks, page * kPageThresholds), hn::Zero(kRanks), highest);
      }
      write(bins, lanes[page], row);
      if (twins == nullptr) continue;
      const auto is_missing = hn::RebindMask(kRanks, hn::IsNaN(hn::LoadU(kValues, x + row)));
      write(hn::IfThenElse(is_missing, highest, bins), twins[page], row);
    }
  }
}

void test_sets(std::span<const SetPage> pages, Lane* lanes) {
  for (const SetPage& page : pages) {
    const Bytes members = table_of(page.members);
    const Bytes keep = hn::Set(kBytes, page.is_first ? 0 : 1);
    const Lane& byte_lane = lanes[page.byte_lane];
    const Lane& bit_lane = lanes[page.bit_lane];
    Lane& lane = lanes[page.lane];
    SPRAT_UNROLL for (int64_t i = 0; i < kVectors; ++i) {
      const auto is_member =
          hn::TestBit(hn::TableLookupBytesOr0(members, part(byte_lane, i)), part(bit_lane, i));
      store(hn::Or(hn::IfThenElseZero(is_member, hn::Set(kBytes, 1)), hn::And(part(lane, i), keep)),
            lane, i);
    }
  }
}

// Each row holds the leftmost leaf that it may still reach. In preorder, that is a split's own
// leftmost leaf exactly when the row passes through the split.
void sweep(std::span<const SweptSplit> splits, bool has_missing, const Lane* lanes, Lane& places) {
  std::array<Bytes, kVectors> leaves;
  SPRAT_UNROLL for (Bytes& leaf : leaves) leaf = hn::Zero(kBytes);
  for (const SweptSplit& split : splits) {
    const Lane& lane = lanes[split.lanes[has_missing]];
    const Bytes bin = hn::Set(kBytes, split.bin);
    const Bytes first = hn::Set(kBytes, static_cast<int8_t>(split.first_leaf));
    const Bytes right = hn::Set(kBytes, static_cast<int8_t>(split.right_leaf));
    SPRAT_UNROLL for (int64_t i = 0; i < kVectors; ++i) {
      const auto turns = hn::And(hn::Eq(leaves[i], first), hn::Gt(part(lane, i), bin));
      leaves[i] = hn::IfThenElse(turns, right, leaves[i]);
    }
  }
  SPRAT_UNROLL for (int64_t i = 0; i < kVectors; ++i) store(leaves[i], places, i);
}

void sweep_levels(std::span<const SweptSplit> levels, bool has_missing, const Lane* lanes,
                  Lane& places) {
  std::array<Bytes, kVectors> leaves;
  SPRAT_UNROLL for (Bytes& leaf : leaves) leaf = hn::Zero(kBytes);
  for (size_t level = levels.size(); level-- > 0;) {
    const Lane& lane = lanes[levels[level].lanes[has_missing]];
    const Bytes bin = hn::Set(kBytes, levels[level].bin);
    SPRAT_UNROLL for (int64_t i = 0; i < kVectors; ++i) {
      leaves[i] += leaves[i] - hn::VecFromMask(kBytes, hn::Gt(part(lane, i), bin));
    }
  }
  SPRAT_UNROLL for (int64_t i = 0; i < kVectors; ++i) store(leaves[i], places, i);
}

void widen(const Lane& low, const Lane* high, uint32_t first, uint32_t* leaves) {
  constexpr hn::ScalableTag<uint32_t> kWords;
  constexpr hn::Rebind<uint8_t, decltype(kWords)> kNarrow;
  for (int64_t row = 0; row < kSweepRows; row += hn::MaxLanes(kWords)) {
    const auto words = [&](const Lane& lane) SPRAT_LAMBDA {
      const auto* bytes = reinterpret_cast<const uint8_t*>(&lane.bytes[row]);
      return hn::PromoteTo(kWords, hn::LoadU(kNarrow, bytes));
    };
    auto leaf = words(low) + hn::Set(kWords, first);
    if (high != nullptr) leaf += hn::ShiftLeft<8>(words(*high));
    hn::StoreU(leaf, kWords, leaves + row);
  }
}

// A shuffle looks one byte up for each row among 16 leaves, which is several times as fast as a
// gather. It gives zero for a leaf below those 16, so the XORs leave only the row's own.
void sum_planes(std::span<const PlanedTree> trees, const Lane* places, float* sums) {
  constexpr hn::ScalableTag<int16_t> kPairs;
  for (int64_t vector = 0; vector < kVectors; ++vector) {
    std::array<Vector, 4> totals{zeros(), zeros(), zeros(), zeros()};
    for (size_t tree = 0; tree < trees.size(); ++tree) {
      std::array<Bytes, 4> bytes;
      SPRAT_UNROLL for (Bytes& plane : bytes) plane = hn::Zero(kBytes);
      Bytes place = part(places[tree], vector);
      for (const LeafPlanes& planes : std::span(trees[tree].planes, trees[tree].count)) {
        const Bytes index = hn::And(place, hn::Set(kBytes, static_cast<int8_t>(0x8F)));
        SPRAT_UNROLL for (int i = 0; i < 4; ++i) {
          bytes[i] = hn::Xor(bytes[i], hn::TableLookupBytesOr0(table_of(planes.bytes[i]), index));
        }
        place -= hn::Set(kBytes, 16);
      }
      const auto add = [&](int half, Bytes low, Bytes high) SPRAT_LAMBDA {
        const auto a = hn::BitCast(kPairs, low);
        const auto b = hn::BitCast(kPairs, high);
        totals[2 * half] += hn::BitCast(kTag, hn::InterleaveLower(kPairs, a, b));
        totals[2 * half + 1] += hn::BitCast(kTag, hn::InterleaveUpper(kPairs, a, b));
      };
      add(0, hn::InterleaveLower(kBytes, bytes[0], bytes[1]),
          hn::InterleaveLower(kBytes, bytes[2], bytes[3]));
      add(1, hn::InterleaveUpper(kBytes, bytes[0], bytes[1]),
          hn::InterleaveUpper(kBytes, bytes[2], bytes[3]));
    }
    // Interleaving stays within 16 bytes, so each total has four rows of every sixteen.
    SPRAT_UNROLL for (int64_t i = 0; i < 4; ++i) {
      std::array<float, kLanes> lanes;
      Whole::store(totals[i], lanes.data());
      for (int64_t block = 0; block < kLanes / 4; ++block) {
        std::memcpy(sums + vector * kVectorBytes + block * 16 + i * 4, &lanes[block * 4], 16);
      }
    }
  }
}

constexpr ForestKernels kOwn{kVectorBytes,
                             {has_nan<float>, negate<float>, bin<float>, add_vectors<float>},
                             {has_nan<double>, negate<double>, bin<double>, add_vectors<double>},
                             test_sets,
                             sweep,
                             sweep_levels,
                             widen,
                             sum_planes};
#else
constexpr ForestKernels kOwn{1,
                             {has_nan<float>, negate<float>, nullptr, add_vectors<float>},
                             {has_nan<double>, negate<double>, nullptr, add_vectors<double>}};
#endif

}  // namespace

const ForestKernels* forest_table() { return &kOwn; }

}  // namespace sprat::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sprat::kernels {

const ForestKernels& forest_kernels(const Kernels& kernels) {
  return SPRAT_TABLE_BESIDE(kernels, forest_table);
}

}  // namespace sprat::kernels
#endif
