// The SIMD kernels. Each is written once, compiled for every instruction set, and runs on the
// calling thread.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/checked.h"
#include "kernels/arguments.h"

namespace sprat::kernels {

// Rows in a product's register tile. Six rows by two vectors leaves AVX2 three registers for
// operands; a seventh row would spill.
inline constexpr int64_t kTileRows = 6;

// Queries whose scores are held at once.
inline constexpr int64_t kAttentionRows = 4 * kTileRows;

// Stores b as panels of Kernels::panel columns, one after another, each row by row. The last is
// filled out with zeros. One of b's strides must be 1.
using Pack = void(const Matrix& b, float* panels);
using Multiply = void(const Product& product);

// The same, skipping a's zeros, so b must be finite. `scratch` has room for sparse_floats.
using MultiplySparse = void(const Product& product, float* scratch);

// A copy of a, and two words of bits for each run of it.
inline int64_t sparse_floats(int64_t rows, int64_t depth) {
  return checked_mul(divide_up(rows, kSparseRows),
                     divide_up(depth, kSparseDepth) * (kSparseRows * kSparseDepth + 4));
}

// Readies packed weights, whose depth is a multiple of kPairedRun, for multiplying by pairs.
// `notes` has room for Kernels::balance_floats, and `scratch` for one panel. Empty, with the panels
// spoilt, if pairs would lose digits on most of these weights.
using BalanceWeights = std::optional<Balance>(float* panels, int64_t depth, int64_t columns,
                                              float* notes, float* scratch);

// Writes [slice][tile], for the whole tiles of kPairedRows.
using BalanceRows = void(const Matrix& a, const Balance& balance, float* balanced);

inline int64_t balanced_floats(int64_t rows, int64_t depth) {
  const Slices slices = Slices::paired(depth);
  return checked_mul(rows / kPairedRows, slices.count() * slices.tile_floats());
}

// Writes one row for each output pixel: `channels` floats from under each tap of its window.
using GatherPatches = void(const Sweep& sweep, const float* images, int64_t channels, Range pixels,
                           float* patches);

// `weights` is [tap][channel]. `output` and the residual start at the first of `rows`.
using Depthwise = void(const Sweep& sweep, const float* images, const float* weights,
                       const Epilogue& epilogue, Range rows, float* output);

// Turns `count` 3x3 filters, stored [tap][filter], into [weight set][filter].
using WinogradWeights = void(const WinogradTiles& tiles, const float* taps, int64_t count,
                             float* points, int64_t point_stride);

// `corners` are those of the tiles. Writes [point][tile][channel], and for each tile whether it
// holds an outlier: a pixel that is not finite, or so much larger than another that its rounding
// error would swamp that one's.
using WinogradInput = void(const WinogradTiles& tiles, const WinogradTiles::Corner* corners,
                           const float* images, float* points, int64_t point_stride,
                           bool* has_outlier);

// Reads [point][tile][column], and writes those columns of pixels that are `pixel_stride` apart.
using WinogradOutput = void(const WinogradTiles& tiles, const WinogradTiles::Corner* corners,
                            const float* points, int64_t point_stride, int64_t columns,
                            const Epilogue& epilogue, float* images, int64_t pixel_stride);

// `output` starts at the first of `rows`.
using Pool = void(Pooling pooling, const Sweep& sweep, const float* images, Range rows,
                  float* output);

// The sum of the rows, times `scale`.
using SumRows = void(const Matrix& x, float scale, float* sums);

// These work along each of x's dense rows. `bias` may be null.
using Softmax = void(const float* x, int64_t rows, int64_t columns, float* y);
using LayerNorm = void(const float* x, int64_t rows, int64_t columns, const float* scale,
                       const float* bias, float epsilon, float* y);

// y has x's row stride, and may be x.
using Activate = void(const Activation& activation, const Matrix& x, float* y);
using Combine = void(Arithmetic arithmetic, RowOperand a, RowOperand b, int64_t count, float* y);

// x's columns become y's rows. Moves any four-byte elements unchanged.
using Transpose = void(const Matrix& x, float* y, int64_t y_stride);

// Moves any four-byte elements unchanged.
using CopyRows = void(const Matrix& x, float* y, int64_t y_stride);

using Attend = void(const AttentionHead& head, float* scratch);

// One instruction set's kernels.
struct Kernels {
  const char* name = nullptr;
  int64_t panel;
  bool gains_from_pairs = false;  // Whether the CPU has adders that work beside its multipliers.

  Pack* pack;
  Multiply* multiply;
  MultiplySparse* multiply_sparse;
  BalanceWeights* balance_weights;
  BalanceRows* balance_rows;
  GatherPatches* gather_patches;
  Depthwise* depthwise;
  WinogradWeights* winograd_weights;
  WinogradInput* winograd_input;
  WinogradOutput* winograd_output;
  Pool* pool;
  SumRows* sum_rows;
  Softmax* softmax;
  LayerNorm* layer_norm;
  Activate* activate;
  Combine* combine;
  Transpose* transpose;
  CopyRows* copy_rows;
  Attend* attend;

  int64_t packed_floats(int64_t depth, int64_t columns) const {
    return checked_mul(depth, round_up(columns, panel));
  }

  int64_t balance_floats(int64_t depth, int64_t columns) const {
    return packed_floats(1 + Slices::paired(depth).count(), columns) + depth;
  }

  int64_t attention_scratch_floats(int64_t keys, int64_t depth, int64_t value_depth) const {
    return checked_add(packed_floats(depth + kAttentionRows, keys),
                       packed_floats(keys, value_depth));
  }
};

// The sets that this CPU runs, fastest first.
std::vector<Kernels> supported();

// The fastest that the environment variable SPRAT_CPU allows. A usage error if it is mistyped.
const Kernels& best();

}  // namespace sprat::kernels
