// Kernels that take a block of rows through small trees, with one byte for each row.
#pragma once

#include <array>

#include "kernels/kernels.h"

namespace sprat::kernels {

// Four AVX2 vectors, which hides the three cycles that each split takes to decide.
inline constexpr int64_t kSweepRows = 128;

// One byte for each row of a block.
struct alignas(64) Lane {
  std::array<int8_t, kSweepRows> bytes;
};

// A byte tells 255 thresholds apart, so a channel with more has a lane for each page of them.
inline constexpr int kPageThresholds = 255;

// A channel's sorted thresholds, laid out for counting those that a value reaches. The first
// `pivots` steps are every (8^levels)th threshold, padded to a multiple of eight. Each further
// level is eight times as fine, and is filled out with NaN to eight for each outcome of the last.
template <class T>
struct Ladder {
  const T* steps;
  int32_t pivots;
  int32_t levels;
  int32_t pages;
};

// A row goes right where its byte of the lane is above `bin`. The second lane is for blocks that
// have missing values. A split is known by the leftmost leaf under it, and so is its right child.
struct SweptSplit {
  std::array<uint16_t, 2> lanes;
  int8_t bin;
  uint8_t first_leaf;
  uint8_t right_leaf;
};

// Sets a lane to 1 for the rows whose code is among 128, and to 0 for the others if `is_first`.
// `byte_lane` has the byte of `members` for each row's code, or a negative number for codes of
// other pages; `bit_lane` has the bit within it.
struct SetPage {
  std::array<uint8_t, 16> members;
  uint16_t byte_lane;
  uint16_t bit_lane;
  uint16_t lane;
  bool is_first;
};

// The float values of 16 leaves, one byte of each at a time, XORed with the 16 before.
struct LeafPlanes {
  std::array<std::array<uint8_t, 16>, 4> bytes;
};

// Beyond this, shuffling through every 16 leaves costs more than loading each row's own.
inline constexpr uint32_t kMostPlaneLeaves = 128;

struct PlanedTree {
  const LeafPlanes* planes;
  int64_t count;
};

template <class T>
struct ValueKernels {
  bool (*has_nan)(const T* x, int64_t count);  // For a multiple of kSweepRows.
  void (*negate)(const T* x, int64_t count, T* y);

  // Writes each page's lane, in which NaN is lowest, and the same with NaN highest to `twins`
  // unless that is null. Reads up to kSweepRows values.
  void (*bin)(const Ladder<T>& ladder, const T* x, int64_t rows, Lane* lanes, Lane* twins);

  // For each row, sums over the trees in order the `width` values of leaves[tree * stride + row],
  // and adds that to the row's `width` sums. May read 64 bytes after the last value.
  void (*add_vectors)(const T* values, int64_t width, const uint32_t* leaves, int64_t stride,
                      int64_t trees, int64_t rows, double* sums);
};

struct ForestKernels {
  int64_t vector_bytes;
  ValueKernels<float> floats;
  ValueKernels<double> doubles;

  // The rest are null where there are no vectors of bytes.
  void (*test_sets)(std::span<const SetPage> pages, Lane* lanes);

  // The place of each row's leaf, for splits in preorder.
  void (*sweep)(std::span<const SweptSplit> splits, bool has_missing, const Lane* lanes,
                Lane& places);

  // The same for up to eight levels of an oblivious tree.
  void (*sweep_levels)(std::span<const SweptSplit> levels, bool has_missing, const Lane* lanes,
                       Lane& places);

  // leaves = first + low + 256 * high, where `high` may be null.
  void (*widen)(const Lane& low, const Lane* high, uint32_t first, uint32_t* leaves);

  // For each row, sums its leaves' values over the trees in order.
  void (*sum_planes)(std::span<const PlanedTree> trees, const Lane* places, float* sums);

  template <class T>
  const ValueKernels<T>& of() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else {
      return doubles;
    }
  }
};

// Those for the same instruction set.
const ForestKernels& forest_kernels(const Kernels& kernels);

}  // namespace sprat::kernels
