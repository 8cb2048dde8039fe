// The SIMD kernels for quantised tensors, beside those of kernels.h and chosen with them.
#pragma once

#include <array>

#include "kernels/kernels.h"

namespace sprat::kernels {

// How bytes, uint8 or int8, stand for the numbers (byte - zero_point) * scale.
struct ByteScale {
  bool is_signed = false;
  int32_t zero_point = 0;
  float scale = 1;

  // An int8 with its top bit flipped is a uint8 that is greater by 128, so one loop serves both.
  int32_t flip() const { return is_signed ? 128 : 0; }
  int32_t unsigned_zero_point() const { return zero_point + flip(); }
};

// Rows of weights that are multiplied at once, and that are summed in 16 bits.
inline constexpr int64_t kQuad = 4;
inline constexpr int64_t kOctet = 2 * kQuad;

// AVX2 sums products of a uint8 and an int8 in 16 bits, where they could saturate. They cannot if
// their weights sum to no more than the first of these, either way, or their inputs to no more than
// the second.
inline constexpr int kMostWeightSum = 128;
inline constexpr int kMostInputSum = 255;

// Which of the two a product relies on. Inputs must be searched in each run for the sums that are
// too large, but those are far rarer than among weights that fill their range.
enum class Bounded { kWeights, kInputs };

// Integer weights as strips of QuantisedKernels::strip columns, filled out to whole panels. A strip
// is the sum of a list of steps, each with int8 weights for kQuad rows. It starts with one step for
// each quad. Those are taken two at a time, and a pair of rows from each makes one 16-bit sum.
// Where weights are too large for that, or for a byte, further steps, which are taken alone, make
// up the rest.
struct QuadStrips {
  const int64_t* starts;  // Each strip's first step, and then the number of steps.
  const int32_t* rows;    // Each step's first row.
  const int8_t* weights;  // [step][column][kQuad]
  const int32_t* sums;    // Of each column.
  Bounded bounded;
};

// Turns whole octets of int8 into uint8 that are greater by 128, or back. y may be x.
void flip_top_bits(const uint8_t* x, int64_t count, uint8_t* y);

// Appends the steps of one strip, given as [quad][column][kQuad] for whole octets, and clears it.
void take_strip(std::span<int16_t> rest, int64_t columns, Bounded bounded,
                std::vector<int32_t>& rows, std::vector<int8_t>& weights);

// sums = (a - zero_point) b + offsets, exactly, wrapping round in 32 bits. The result is those
// sums; or, given scales, epilogue(sums * scales); or, given also `quantised`, that as bytes. With
// no residual or activation, those are rounded from the sums times the ratio of the scales, as in
// QLinearConv.
struct IntegerProduct {
  const uint8_t* a;
  int64_t depth;  // In whole octets.
  int32_t zero_point;
  QuadStrips b;
  int64_t rows;
  int64_t columns;
  void* c;
  int64_t c_stride;

  // One for each column. Any may be null.
  const int32_t* offsets = nullptr;
  RowOperand scales = {};
  Epilogue epilogue = {};
  const ByteScale* quantised = nullptr;  // Then the only activation is a clamp.

  uint8_t* scratch = nullptr;  // Of integer_scratch_bytes.
};

// Room for a, and for a panel of AVX2's, as int16.
inline int64_t integer_scratch_bytes(int64_t rows, int64_t depth) {
  return 2 * round_up<int64_t>(checked_mul(rows + 16, depth) + 32, 64);
}

// A 3x3 convolution of bytes with no stride or dilation, by Winograd's F(4x4, 3x3) in 16-bit
// integers. The sums come out times 576 in 32 bits, so they are exact up to kMostWinogradSum.
struct ByteTiles {
  WinogradTiles tiles;  // The channels are a multiple of kWinogradChannels.
  const uint8_t* images;
  ByteScale x;
  const int16_t* weights;  // [panel][point][channel / 2][column][2]
  int16_t* points;         // Room for [point][tile][channel].
  int32_t* sums;           // Room for [point][tile][column of a panel].
};

inline constexpr int64_t kWinogradChannels = 32;
inline constexpr int64_t kWinogradPoints = 36;
inline constexpr int64_t kMostWinogradSum = (1 << 25) - 1;

// For weights of magnitude up to 128.
std::array<int16_t, kWinogradPoints> winograd_points(const std::array<int32_t, 9>& taps);

// One panel of weights of 2, 4 or 8 bits. A weight is table[code] * scale or, if there is no
// table, (code - zero_point) * scale.
struct CodedPanel {
  const uint8_t* codes;      // [byte][column]. A byte holds neighbouring rows, lowest bits first.
  const float* scales;       // [block][column]
  const float* zero_points;  // Likewise; or null, for half the codes' range.
  const float* table;
  int64_t bits;
  int64_t block;  // Rows that share a scale: a multiple of 8.
  int64_t blocks;

  // Null, or a power of two for each column, by which DecodePanel multiplies it.
  const float* factors = nullptr;
};

// The least and the greatest of 0 and some numbers; NaN if any of them is.
struct Extremes {
  float low;
  float high;
};

using MultiplyIntegers = void(const IntegerProduct& product);

// Turns `sums`, [row][column of a panel], into some rows of a panel of the product's result.
using Rescale = void(const IntegerProduct& product, Range rows, int64_t column,
                     const int32_t* sums);

// The product's `a`, `b` and `rows` are not used, and its result starts at the first pixel.
using ConvolveBytes = void(const ByteTiles& tiles, const IntegerProduct& product);

// These give the bits that QuantizeLinear and DequantizeLinear give.
using Quantise = void(const float* x, int64_t count, const ByteScale& scale, uint8_t* y);
using Dequantise = void(const uint8_t* x, int64_t count, const ByteScale& scale, float* y);

// Dequantises two tensors, adds or multiplies them, clamps that if `bounds` says so, and quantises
// it.
using CombineBytes = void(bool multiplies, const uint8_t* a, const uint8_t* b, int64_t count,
                          const std::array<ByteScale, 3>& scales, const Activation& bounds,
                          uint8_t* y);

// `table` has 256 entries.
using LookUpBytes = void(const uint8_t* table, const uint8_t* x, int64_t count, uint8_t* y);

// Of the bytes as uint8, once their top bits are flipped by `flip`.
using SumBytes = int64_t(const uint8_t* x, int64_t count, uint8_t flip);

using FindExtremes = Extremes(const float* x, int64_t count);

// Writes the panel as Kernels::pack would.
using DecodePanel = void(const CodedPanel& panel, float* weights);

// The product of one row of `blocks * block` numbers and the panel, without storing its weights.
using MultiplyCoded = void(const float* a, const CodedPanel& panel, float* sums);

struct QuantisedKernels {
  int64_t strip;
  bool sums_in_16_bits;

  MultiplyIntegers* multiply;
  ConvolveBytes* convolve;
  Quantise* quantise;
  Dequantise* dequantise;
  CombineBytes* combine_bytes;
  LookUpBytes* look_up_bytes;
  SumBytes* sum_bytes;
  FindExtremes* extremes;
  DecodePanel* decode_panel;
  MultiplyCoded* multiply_coded;
};

// Those for the same instruction set, and so with the same width of panel.
const QuantisedKernels& quantised(const Kernels& kernels);

}  // namespace sprat::kernels
